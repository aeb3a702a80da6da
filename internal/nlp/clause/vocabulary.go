package clause

import "github.com/evimem-go/evimem/internal/nlp/lexicon"

// Small groups of words that behave alike in a clause.
var (
	firstPersons   = lexicon.NewSet("i me my mine myself we our ours")
	secondPersons  = lexicon.NewSet("you your yours yourself ya")
	negations      = lexicon.NewSet("not never longer")
	hedges         = lexicon.NewSet("maybe perhaps hopefully probably apparently sometimes usually")
	intensifiers   = lexicon.NewSet("really even actually definitely totally also so very super pretty just truly absolutely")
	infinitiveMark = lexicon.NewSet("to")
	relatives      = lexicon.NewSet("who which that")
	conditions     = lexicon.NewSet("if unless whether")
	particles      = lexicon.NewSet("up out off down back away forward over around along together")
	adviceModals   = lexicon.NewSet("should could might ought")

	// reportingVerbs take a whole clause as their object.
	reportingVerbs = lexicon.NewSet("think believe guess hope wish know realize realise hear say suppose reckon wonder notice bet")
	// linkingVerbs describe their subject.
	linkingVerbs = lexicon.NewSet("be look sound seem taste feel")
	// chainVerbs take another verb: "started running".
	chainVerbs = lexicon.NewSet("start begin stop keep finish love like enjoy hate try consider go quit avoid prefer")

	// feelings describe a person's mood.
	feelings = lexicon.NewSet(`excited thrilled stoked pumped glad happy proud grateful thankful sorry worried scared tired
		bored interested determined blessed amazed surprised stressed nervous curious lucky hooked obsessed motivated relieved elated delighted inspired hopeful`)
	// evaluations judge a thing, as the words of praise do.
	evaluations = lexicon.NewSet(`amazing exciting inspiring interesting stunning rewarding fulfilling relaxing calming
		challenging boring annoying frustrating fascinating satisfying motivating empowering encouraging refreshing
		soothing comforting overwhelming freeing uplifting bad awful terrible horrible tough hard easy important
		essential crucial key worth peaceful powerful delicious funny hilarious blast`)

	// experiences say what doing something was like.
	experiences = lexicon.NewSet(`fun tough hard rewarding fulfilling relaxing calming challenging exhausting tiring
		frustrating satisfying freeing therapeutic worth blast experience way`)
	// courtesies open a phrase that is only polite.
	courtesies = lexicon.NewSet("thanks thank congrats congratulations good great nice happy sorry sure no such what how here long")

	vagueNouns = lexicon.NewSet(`thing things stuff lot lots bit way ways kind sort one ones ton tons couple bunch part
		thanks fun blast idea pic picture photo look chance`)
	fillerNouns = lexicon.NewSet("stuff things lot lots")
	timeNouns   = lexicon.NewSet("time times while day days week weeks month months year years ages moment hour hours minutes night")
	groupNouns  = lexicon.NewSet("family team group band crew")
	// foreignWords are frequent in the languages that share most spellings with English.
	foreignWords = lexicon.NewSet(`ich ist und nicht ein eine mein meine habe wir je suis est et une les mon nous avec
		que una mi muy por estoy tengo sono che il não eu uma ik een het niet jag och inte`)
	animals = lexicon.NewSet("dog puppy pup cat kitten horse pony pet rabbit parrot hamster")
)

// Words that tell a doubtful clause from a sound one.
var (
	subordinators = lexicon.NewSet("that which who what how when where why because if while since although though as")
	listEnds      = lexicon.NewSet("and or")
	// nearMisses deny the verb that they come before.
	nearMisses = lexicon.NewSet("almost nearly hardly barely rarely seldom")
	// unreal marks a possession that the speaker does not have now.
	unreal = lexicon.NewSet("future dream ideal next late former old first last inner imaginary favorite favourite")
	// everyone holds the pronouns by which a maxim speaks of people at large.
	everyone = lexicon.NewSet("us our we ourselves you your yourself")
	// musings lead into a thought rather than a fact.
	musings     = lexicon.NewSet("how what where why sure forward wait feel feels feeling felt")
	indefinites = lexicon.NewSet("something anything everything")
	// mindVerbs need a subject that is alive.
	mindVerbs = lexicon.NewSet("love like enjoy hate want need think say ask tell know decide try learn eat play agree")
	// massNouns take no "a".
	massNouns = lexicon.NewSet("health ethic work gear equipment furniture music art knowledge media research education fitness hair data esteem care food")
	// plainVerbs are seldom nouns.
	plainVerbs = lexicon.NewSet(`be get make keep see learn find take give bring go come become stay let try have do enjoy explore
		create meet grow improve inspire feel think spend add bake buy sell send tell ask write teach relax discover connect
		encourage motivate achieve develop continue understand respond express`)
	// airyWords fill encouragement and reflection. They fit any life, and so tell nothing of one.
	airyWords = lexicon.NewSet(`
		able accomplish accomplishment achieve achievement active add advice ahead alright amount answer appreciate approach
		area aspect atmosphere attitude awe balance beauty become begin belief benefit big bond boost bring bunch busy calm
		certain challenge change chaotic chapter chase check cherish chill comfort commitment complicated confidence
		confident connection continue courage crazy create creative creativity deal dedication deep detail determination
		difference different difficult discover do doubt downs dream eager effort embrace emotion emotional encourage
		encouragement end energy enhance enjoyable epic escape eventful everything example excitement exciting expectation
		experience explore face faith fan favorite favourite fear feeling few figure fill find focus focused folks forever
		forget forward full future gain general give goal great grow growth handle happen happiness hard have heart helpful
		hold hope huge hyped idea image impact improve improvement inevitable influence info information insight inspiration
		inspire intense journey joy keen knowledge last latest lead learn lesson level life little loss magic main major
		matter meaning meaningful memory method middle milestone mind mindset moment mood motivate motivation much nearby
		need negative new next obstacle offer ok okay opportunity optimistic option others outcome outlet overall overcome
		own particular passion passionate past path pay peace people person perspective place plan point positive positivity
		possibility possible potential power presence priority process progress provide purpose pursue push put question
		random reach ready real reason recent recommendation regular relax relief remember remind reminder resilience
		resource rest result reward ride safe same satisfaction scary screenshot seem sense set setback several share shot
		show side sight significance similar situation small smile snap sort soul source specific spirit spot spread start
		stay step stop strength strong struggle succeed success suggestion supportive tackle thought thrilling tip top topic
		track tricky try turn type unbelievable unforgettable unreal ups use useful value various vibe view vision
		vulnerable well whole wild wisdom wonder work world worthwhile`)
)

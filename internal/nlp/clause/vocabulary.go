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
		bored interested determined blessed amazed surprised stressed nervous curious lucky hooked obsessed motivated`)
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

package search

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/viterin/vek/vek32"

	"github.com/evimem-go/evimem/internal/linear"
	"github.com/evimem-go/evimem/memory"
)

// The weights of a chat's score. They are round numbers, chosen on LongMemEval's
// development questions. Keyword scores are shares of the best, and cosines are
// in standard deviations.
const (
	allWordsWeight  = 1.0
	ownWordsWeight  = 1.0 // without the assistant's turns
	turnWordsWeight = 1.0
	bestDenseWeight = 0.9
	meanDenseWeight = 0.35
	factDenseWeight = 0.2
	dateWeight      = 2.0
	kinshipWeight   = 3.0
	relevanceWeight = 0.12 // of the cross-encoder's logit above leastLogit
	leastLogit      = -11

	// chatScale turns a chat's score into the log-odds that the turns' sums are.
	chatScale = 1.2
	// kinDepth of the best chats are compared with each other.
	kinDepth = 20
)

// A chat is a session with its measures of fit.
type chat struct {
	docs  []int32
	score float64
}

// rankChats is the second stage for a person's chats with an assistant. Each
// keeps to one topic, so a whole chat is a surer guide than any one turn. A
// search for more favours the best turns of further chats over further turns of the best.
func (f *fit) rankChats(ctx context.Context, candidates []candidate, s Searcher, more bool) error {
	chats := f.scoreChats()
	if vectors := s.Embeddings.Documents; f.config.Dense && vectors != nil && vectors.Width() > 0 {
		f.addKinship(chats, vectors)
	}
	f.arrange(candidates, chats, chatScale/2) // so that the cross-encoder reads from several
	if err := f.rerank(ctx, candidates, s); err != nil {
		return err
	}
	relevance := make([]float64, len(chats))
	for _, c := range candidates {
		if d := &f.docs[c.doc]; c.match.Reranked && f.speaksFor(d) {
			relevance[d.session] = max(relevance[d.session], c.match.Relevance-leastLogit)
		}
	}
	for i := range chats {
		chats[i].score += relevanceWeight * relevance[i]
	}
	if more {
		f.arrange(candidates, chats, chatScale/2)
	} else {
		f.arrange(candidates, chats, chatScale)
	}
	return nil
}

// arrange puts the best turn of each chat at the chat's score. The others keep
// their distance from it. The candidates must be in order, and stay so.
func (f *fit) arrange(candidates []candidate, chats []chat, scale float64) {
	best := map[int]float64{}
	for _, c := range slices.Backward(candidates) {
		best[f.docs[c.doc].session] = c.sum
	}
	for i, c := range candidates {
		session := f.docs[c.doc].session
		candidates[i].sum += scale*chats[session].score - best[session]
	}
	sortCandidates(candidates)
}

// speaksFor reports whether a turn counts towards its chat's score.
func (f *fit) speaksFor(d *indexed) bool {
	return memory.IsAssistant(f.subject) || !memory.IsAssistant(d.Speaker)
}

func (f *fit) scoreChats() []chat {
	chats := make([]chat, len(f.sessionWords))
	ownWords, turnWords, dated := f.sessionWords, make([]float64, len(chats)), make([]float64, len(chats))
	if f.config.Keywords && !memory.IsAssistant(f.subject) {
		ownWords = shareOfBest(f.ownWords.Scores(distinct(slices.Concat(f.terms, f.kin))))
	}
	for docs := range f.order.Sessions() {
		session := f.docs[docs[0]].session
		var best, sum, count, fact float64
		for _, i := range docs {
			if d := &f.docs[i]; f.speaksFor(d) {
				turnWords[session], dated[session] = max(turnWords[session], f.words[i]), max(dated[session], f.dateFit(d))
				best, fact = max(best, f.dense[i]), max(fact, f.factDense[i])
				sum, count = sum+f.dense[i], count+linear.Flag(f.dense[i] != 0)
			}
		}
		chats[session] = chat{docs, bestDenseWeight*best + meanDenseWeight*sum/max(1, count) + factDenseWeight*fact}
	}
	// Like a word, a date counts for less the more chats it fits.
	fitting := 0.0
	for _, d := range dated {
		fitting += d
	}
	rarity := math.Log(float64(len(chats)+1)/max(1, fitting)) / math.Log(float64(len(chats)+1))
	for i, words := range shareOfBest(turnWords) {
		chats[i].score += allWordsWeight*f.sessionWords[i] + ownWordsWeight*ownWords[i] + turnWordsWeight*words + dateWeight*rarity*dated[i]
	}
	return chats
}

// dateFit is 1 if a turn was said at, or tells of, a date in the query, and fades within days.
func (f *fit) dateFit(d *indexed) float64 {
	const fade = 2 // days
	if len(f.dates) == 0 {
		return 0
	}
	best := 0.0
	if days, ok := f.daysAfter(d.day); ok {
		best = math.Exp(-math.Abs(days) / fade)
	}
	for _, event := range d.events {
		best = max(best, f.overlap(event))
	}
	return best
}

// addKinship lifts the chats that are on the topic of the best ones. What a
// question counts or compares is often told in chats that have none of its words.
func (f *fit) addKinship(chats []chat, vectors *Vectors) {
	const sharpness = 1.5
	scores := make([]float64, len(chats))
	floor := slices.MinFunc(chats, func(a, b chat) int { return cmp.Compare(a.score, b.score) }).score - 1
	for i, c := range chats {
		scores[i] = c.score - floor
	}
	top := TopScores(scores, kinDepth)
	usual := meanOf(vectors, f.sample())
	var topics Vectors
	sums := make([]float64, len(top))
	for n, t := range top {
		topic := meanOf(vectors, chats[t.Index].docs)
		if vek32.Norm(topic) > 0 {
			vek32.Sub_Inplace(topic, usual)
		}
		topics.Add(topic)
		sums[n] = sharpness * t.Score
	}
	for n, share := range linear.Softmax(sums) {
		for m, cosine := range topics.Cosines(topics.Row(n), nil) {
			chats[top[m].Index].score += kinshipWeight * share * max(0, float64(cosine))
		}
	}
}

// sample is an even sample of the documents, which stands in for a long conversation.
func (f *fit) sample() []int32 {
	var docs []int32
	// An odd step takes in both speakers.
	for doc, step := 0, (len(f.docs)/shortlistSize)|1; doc < len(f.docs); doc += step {
		docs = append(docs, int32(doc))
	}
	return docs
}

// meanOf is the mean of those of the documents' vectors that exist.
func meanOf(vectors *Vectors, docs []int32) []float32 {
	mean, count := make([]float32, vectors.Width()), float32(0)
	for _, doc := range docs {
		if int(doc) < vectors.Len() && vectors.Row(int(doc)) != nil {
			vek32.Add_Inplace(mean, vectors.Row(int(doc)))
			count++
		}
	}
	vek32.DivNumber_Inplace(mean, max(1, count))
	return mean
}

package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/evimem-go/evimem"
	"github.com/evimem-go/evimem/memory"
	"github.com/evimem-go/evimem/model"
)

func TestAMemoryComesBackInMem0sShape(t *testing.T) {
	s := newSite(t)
	added := s.add(`{"user_id":"Ada@example.org","agent_id":"gardener","run_id":"r1","infer":false,
		"timestamp":"2021-03-10T23:30:00-08:00","metadata":{"ticket":12345678901234567891,"tags":["a"]},
		"messages":[{"role":"system","content":"Be brief."},{"role":"user","name":"Ada","content":"The shed is painted ochre."}]}`)
	same(t, "results", len(added), 1)
	want := `{"id":"` + added[0].ID + `","memory":"The shed is painted ochre.","hash":"` + digest("The shed is painted ochre.") + `",` +
		`"user_id":"Ada@example.org","agent_id":"gardener","run_id":"r1","role":"user","actor_id":"Ada",` +
		`"metadata":{"tags":["a"],"ticket":12345678901234567891},"created_at":"2021-03-10T23:30:00-08:00","updated_at":null}`
	s.expect(s.call("GET /memories/"+added[0].ID, ""), http.StatusOK, want)
	s.expect(s.call("GET /memories?user_id=Ada@example.org", ""), http.StatusOK, `{"results":[`+want+`]}`)
	for _, body := range []string{`{"query":"shed","user_id":"Ada@example.org"}`, `{"query":"shed","user_id":null,"filters":{"user_id":"Ada@example.org"},"top_k":null}`} {
		s.expect(s.call("POST /search", body), http.StatusOK, added[0].ID, `"score":`, "12345678901234567891")
	}
}

func TestReadingMakesNoFile(t *testing.T) {
	s := newSite(t)
	s.expect(s.call("GET /memories?user_id=nobody", ""), http.StatusOK, `{"results":[]}`)
	s.expect(s.call("POST /search", `{"user_id":"nobody","query":"shed"}`), http.StatusOK, `{"results":[]}`)
	s.expect(s.call("POST /ask", `{"user_id":"nobody","question":"Who?"}`), http.StatusOK, `"abstained":true`, "Nothing is stored")
	s.expect(s.call("DELETE /memories?user_id=nobody", ""), http.StatusOK, `"deleted":0`)
	s.expect(s.call("GET /memories/nobody.1", ""), http.StatusNotFound)
	s.expect(s.call("POST /memories", said("nobody", " ")), http.StatusOK, `"results":[],"skipped":1`)
	same(t, "files", s.files(), "[]")
}

func TestSelectionsNarrowSearchesListsAndDeletes(t *testing.T) {
	s := newSite(t)
	var crowd []string
	for i := range 40 {
		crowd = append(crowd, fmt.Sprintf("Tea, tea, tea %d.", i))
	}
	s.add(said("ada", crowd...))
	const long, reply = "After the long walk home through the rain we had some tea.", "Then a scone goes well with that pot of tea."
	s.add(`{"user_id":"ada","run_id":"r1","metadata":{"stars":2},"messages":[{"role":"user","content":"` + long + `"}]}`)
	s.add(`{"user_id":"ada","agent_id":"cook","messages":[{"role":"assistant","content":"` + reply + `"}]}`)
	for selection, want := range map[string]string{
		`"run_id":"r1"`: long, `"filters":{"stars":2.0}`: long, `"filters":{"stars":"2"}`: "", `"filters":{"run_id":"r2"}`: "",
		`"agent_id":"cook"`: reply, `"filters":{"role":"assistant"}`: reply, `"filters":{"actor_id":"assistant"}`: reply, `"threshold":1.1`: "",
	} {
		same(t, selection, texts(s.items("POST /search", `{"user_id":"ada","query":"tea","top_k":1,`+selection+`}`)), want)
	}
	same(t, "hits by default", len(s.items("POST /search", `{"user_id":"ada","query":"tea"}`)), 10)
	same(t, "hits by limit", len(s.items("POST /search", `{"user_id":"ada","query":"tea","limit":25}`)), 25)
	same(t, "a page", texts(s.items("GET /memories?user_id=ada&offset=3&top_k=2", "")), crowd[3]+"|"+crowd[4])
	same(t, "past the end", texts(s.items("GET /memories?user_id=ada&offset=99", "")), "")

	for _, slip := range []string{"runid=r1", "run_id=", "run_id=r1&run_id=r2", "run_id=%zz"} {
		s.expect(s.call("DELETE /memories?user_id=ada&"+slip, ""), http.StatusBadRequest)
	}
	s.expect(s.call("DELETE /memories?user_id=ada&run_id=r1", ""), http.StatusOK, `"deleted":1}`)
	same(t, "what is left", len(s.list("ada")), 41)
	s.expect(s.call("DELETE /memories?user_id=ada", ""), http.StatusOK, `"deleted":41`)
	same(t, "what is left", len(s.list("ada")), 0)
}

func TestAnAgentHasAMemoryOfItsOwn(t *testing.T) {
	s := newSite(t)
	s.add(said("cook", "The user's."))
	id := s.add(`{"agent_id":"cook","messages":[{"role":"user","content":"The agent's."}]}`)[0].ID
	same(t, "the agent's", texts(s.items("GET /memories?agent_id=cook", "")), "The agent's.")
	same(t, "the user's", texts(s.list("cook")), "The user's.")
	s.expect(s.call("GET /memories/"+id, ""), http.StatusOK, `"agent_id":"cook"`)
}

func TestDeletedTextLeavesTheFile(t *testing.T) {
	s := newSite(t)
	id := s.add(said("ada", "The shed is painted ochre.", "The gate is green."))[0].ID
	s.expect(s.call("DELETE /memories/"+id, ""), http.StatusOK, "Memory deleted successfully")
	s.expect(s.call("DELETE /memories/"+id, ""), http.StatusNotFound)
	s.expect(s.call("GET /memories/"+id, ""), http.StatusNotFound)
	same(t, "hits", texts(s.items("POST /search", `{"user_id":"ada","query":"ochre"}`)), "")
	same(t, "files", s.files(), "[ada.db]")
	content, err := os.ReadFile(filepath.Join(s.folder, "ada.db"))
	if err != nil || strings.Contains(string(content), "ochre") || !strings.Contains(string(content), "green") {
		t.Errorf("the file should hold only the gate (%v)", err)
	}

	s.add(said("ada", "The shed is painted ochre.", "The gate is green.", "The door is red."))
	same(t, "after its transcript came again", texts(s.list("ada")), "The gate is green.|The door is red.")
	same(t, "said anew", s.add(said("ada", "The shed is painted ochre."))[0].Event, "ADD")
}

func TestAClientsOwnIDMayHoldAnything(t *testing.T) {
	s := newSite(t)
	id := s.add(`{"user_id":"ada","messages":[{"role":"user","content":"Hello.","id":"../D1:3.?#/é"}]}`)[0].ID
	s.expect(s.call("GET /memories/"+url.PathEscape(id), ""), http.StatusOK, "Hello.")
}

func TestQueriesArePlainWords(t *testing.T) {
	s := newSite(t)
	s.add(said("ada", "Part QX-7 is in the blue drawer.", "The kettle is new."))
	for query, want := range map[string]int{"where's part QX-7?": 1, "v2.5: notes": 0, "drawer AND": 1, `"blue quote`: 1, "???": 0} {
		same(t, query, len(s.items("POST /search", toJSON(map[string]any{"user_id": "ada", "query": query, "top_k": 1}))), want)
	}
}

func TestAskCitesItsEvidenceOrSaysWhatIsLacking(t *testing.T) {
	s := newSite(t)
	added := s.add(`{"user_id":"ada","timestamp":"2021-03-10","messages":[{"role":"user","content":"I repotted the fern yesterday."},
		{"role":"user","content":"Which boat suits a small lake?"},{"role":"assistant","content":"Get a canoe."}]}`)
	var reply evimem.Reply
	s.ok("POST /ask", `{"user_id":"ada","question":"When did I repot the fern?"}`, &reply)
	same(t, "the answer", reply.Text, "9 March 2021")
	same(t, "its evidence", []string{reply.Turns[0], reply.Evidence[0].ID, reply.Evidence[0].Speaker}, []string{added[0].ID, added[0].ID, "user"})
	same(t, "turns cited", reply.Cited, 1)
	s.ok("POST /ask", `{"user_id":"ada","question":"Which fern did my sister's dog eat in Oslo?"}`, &reply)
	same(t, "the closest turn of a refusal", []any{reply.Abstained, reply.Closest[:min(1, len(reply.Closest))]}, []any{true, []string{added[0].ID}})
	s.expect(s.call("POST /ask", `{"user_id":"ada","query":"Where does my sister live?"}`), http.StatusOK, `"hypothesis":"Not mentioned"`, `"abstained":true`, `"missing":"`)
}

func TestAFailedQuestionIsNoAbstention(t *testing.T) {
	var asked memory.Question
	failure := errors.New("the disk caught fire")
	s := newSite(t, func(o *Options) {
		o.Open = openWith(&evimem.Models{Strategy: func(_ context.Context, _ memory.Retriever, q memory.Question) (memory.Answer, error) {
			if asked = q; q.Asker == "Bo" {
				return memory.Answer{}, model.ErrQuota
			}
			return memory.Answer{}, failure
		}})
	})
	s.add(said("ada", "Hello."))
	s.expect(s.call("POST /ask", `{"user_id":"ada","question":"Who?"}`), http.StatusInternalServerError, failure.Error())
	s.expect(s.call("POST /ask", `{"user_id":"ada","question":"Who?","asker":"Bo","at":"2020-02-03"}`), http.StatusBadGateway, "quota")
	if err := s.stop(); err != nil {
		t.Fatal(err)
	}
	same(t, "the day of the question", asked.At, "2020-02-03 00:00:00 +0000 UTC")
}

func TestBadRequestsNameTheirFaultAndStoreNothing(t *testing.T) {
	s := newSite(t)
	const good = `{"role":"user","content":"Hello."}`
	for _, c := range []struct {
		line, body string
		status     int
		word       string
	}{
		{"POST /memories", ``, 422, "one JSON object"},
		{"POST /memories", `[]`, 422, "one JSON object"},
		{"POST /memories", said("a", "x") + said("a", "y"), 422, "one JSON object"},
		{"POST /memories", `{"user_id":"a","messages":[` + good + `,]}`, 422, "comma"},
		{"POST /memories", `{"user_id":"a","messages":[` + good, 422, "cut short"},
		{"POST /memories", "PK\x03\x04", 400, "zip"},
		{"POST /memories", `{"messages":[` + good + `]}`, 400, "user_id"},
		{"POST /memories", `{"user_id":7,"messages":[]}`, 422, `["body","user_id"]`},
		{"POST /memories", `{"user_id":"a","messages":"Hello."}`, 422, "a list"},
		{"POST /memories", `{"user_id":"a","messages":[` + good + `,{"content":"x"}]}`, 422, `["body","messages",1,"role"]`},
		{"POST /memories", `{"user_id":"a","messages":[{"role":"user","text":"x"}]}`, 422, `["body","messages",0,"content"]`},
		{"POST /memories", `{"user_id":"a","messages":[{"role":"user","content":7}]}`, 422, "content blocks"},
		{"POST /memories", `{"user_id":"a","messages":[` + good + `],"timestamp":"03/04/22"}`, 422, "timestamp"},
		{"POST /search", `{"user_id":"a","query":" "}`, 422, `["body","query"]`},
		{"POST /search", `{"user_id":"a","query":"x","top_k":-1}`, 422, "top_k"},
		{"POST /search", `{"user_id":"a","query":"x","filters":{"OR":[{"a":{"like":1}}]}}`, 400, "not an operator"},
		{"POST /search", `{"user_id":"a","query":"x","filters":{"AND":[7]}}`, 422, "list of filters"},
		{"POST /search", `{"user_id":"a","query":"x","filters":{"created_at":{"gt":"soon"}}}`, 422, "created_at"},
		{"PUT /memories/a.1", `{}`, 422, `["body","text"]`},
		{"PUT /memories/a.1", `{"text":"x","timestamp":1}`, 400, "timestamp is not supported"},
		{"PUT /memories/a.1", `{"text":"x"}`, 404, "no memory"},
		{"DELETE /entities/user/a", ``, 404, "nothing is stored"},
		{"DELETE /entities/app/a", ``, 400, "whose"},
		{"DELETE /memories?user_id=a&filters=x", ``, 422, "filters"},
		{"POST /search", `{"user_id":"a","query":"x","filters":{"user_id":"b"}}`, 422, "the same"},
		{"POST /ask", `{"user_id":"a","question":"Who?","at":"soon"}`, 422, `["body","at"]`},
		{"GET /memories", ``, 400, "user_id"},
		{"DELETE /memories", ``, 400, "user_id"},
		{"GET /memories?user_id=a&offset=x", ``, 422, `["query","offset"]`},
	} {
		s.expect(s.call(c.line, c.body), c.status, c.word)
	}
	same(t, "files", s.files(), "[]")
}

func TestFilterOperators(t *testing.T) {
	s := newSite(t)
	s.add(`{"user_id":"ada","timestamp":"2021-03-01T10:00:00Z","metadata":{"stars":2,"tags":["hot","green"]},"messages":[{"role":"user","content":"Tea"}]}`)
	s.add(`{"filters":{"user_id":"ada","run_id":"r1"},"timestamp":"2021-03-02T10:00:00Z","metadata":{"stars":10},"messages":[{"role":"user","content":"Cocoa"}]}`)
	id := s.add(`{"user_id":"ada","timestamp":"2021-03-03T10:00:00Z","messages":[{"role":"assistant","content":"Water"}]}`)[0].ID
	s.expect(s.call("PUT /v1/memories/"+id+"/", `{"text":"Milk"}`), http.StatusOK, `"memory":"Milk"`, `"updated_at":"`)
	for filter, want := range map[string]string{
		`{}`: "Tea|Cocoa|Milk", `{"stars":{"gt":2}}`: "Cocoa", `{"stars":{"gte":2,"lt":10}}`: "Tea", `{"stars":{"ne":2}}`: "Cocoa|Milk",
		`{"stars":{"in":[10.0,3]}}`: "Cocoa", `{"stars":{"nin":[10]}}`: "Tea|Milk", `{"stars":null}`: "Milk", `{"metadata":{"stars":2}}`: "Tea",
		`{"tags":{"contains":"green"}}`: "Tea", `{"tags":["cold","hot"]}`: "Tea", `{"memory":{"contains":"co"}}`: "Cocoa", `{"keywords":"TEA"}`: "Tea",
		`{"created_at":{"lte":"2021-03-02"}}`: "Tea|Cocoa", `{"created_at":"2021-03-02"}`: "Cocoa", `{"created_at":{"gt":"2021-03-02T09:00:00Z"}}`: "Cocoa|Milk",
		`{"updated_at":"*"}`: "Milk", `{"memory_ids":["` + id + `"]}`: "Milk", `{"run_id":{"in":["r1","r2"]}}`: "Cocoa", `{"user_id":"bo"}`: "",
		`{"OR":[{"run_id":"r1"},{"role":"assistant"}]}`: "Cocoa|Milk", `{"NOT":[{"run_id":"*"},{"stars":2}]}`: "Milk",
	} {
		same(t, filter, texts(s.items("POST /v3/memories/", `{"filters":{"AND":[{"user_id":"ada"},`+filter+`]}}`)), want)
	}
	s.expect(s.call("POST /list?page=2&page_size=2", `{"filters":{"OR":[{"user_id":"ada"}]}}`), http.StatusOK, `"count":3,"next":null,"previous":"/v3`, "Milk")
	s.expect(s.call("GET /memories/"+id+"/history/", ""), http.StatusOK, `"old_memory":null,"new_memory":"Water","event":"ADD"`, `"old_memory":"Water","new_memory":"Milk"`)
	s.expect(s.call("GET /entities", ""), http.StatusOK, `[{"type":"user","name":"ada"}]`)
	s.expect(s.call("DELETE /v2/entities/user/ada/", ""), http.StatusOK)
	same(t, "files", s.files(), "[]")
}

func TestAskIsFilteredAndBounded(t *testing.T) {
	s := diarySite(t)
	for options, want := range map[string]int{`"asker":"Ada"`: 10, `"top_k":3`: 3, `"speaker":"Bo","until":"2021-03-04"`: 2} {
		var reply evimem.Reply
		s.ok("POST /ask", `{"user_id":"ada","question":"Who planted roses?",`+options+`}`, &reply)
		same(t, options, []int{len(reply.Evidence), len(reply.Turns)}, []int{want, want})
	}
}

func TestATranscriptDoesNotUndoAnUpdate(t *testing.T) {
	s := newSite(t)
	id := s.add(said("ada", "The shed is ochre.", "The gate is green.", "The door is red."))[1].ID
	s.ok("PUT /memories/"+id, `{"text":"The gate is blue."}`, nil)
	s.add(said("ada", "The shed is ochre.", "The gate is green.", "The door is red.", "The roof is grey."))
	s.add(said("ada", "The gate is green.", "The door is red.", "The roof is grey.", "The wall is white."))
	same(t, "the memory", texts(s.list("ada")), "The shed is ochre.|The gate is blue.|The door is red.|The roof is grey.|The wall is white.")
	s.ok("DELETE /memories/"+id, "", nil)
	s.add(said("ada", "The shed is ochre.", "The gate is green.", "The door is red.", "The roof is grey."))
	same(t, "after a deletion", texts(s.list("ada")), "The shed is ochre.|The door is red.|The roof is grey.|The wall is white.")
}

package run

import "github.com/evimem-go/evimem/memory"

type pythonFile struct {
	SourceFile string         `json:"source_file"`
	Metadata   pythonMetadata `json:"metadata"`
	Summary    pythonSummary  `json:"summary"`
	Results    []pythonResult `json:"results"`
}

type pythonMetadata struct {
	SampleID       string `json:"sample_id"`
	Category       any    `json:"category"`
	QuestionOffset int    `json:"question_offset"`
	QuestionsCount int    `json:"questions_count"`
	PythonFields
	Architecture string `json:"architecture"`
	Timestamp    string `json:"timestamp"`
	Run          string `json:"run"`
}

type pythonSummary struct {
	Total          int     `json:"total_questions"`
	Temporal       int     `json:"temporal_questions"`
	NotMentioned   int     `json:"not_mentioned_responses"`
	Approximate    int     `json:"approximate_responses"`
	WithEntities   int     `json:"questions_with_entities"`
	WithChains     int     `json:"questions_with_reasoning_chains"`
	Seconds        float64 `json:"total_time_seconds"`
	AverageSeconds float64 `json:"avg_time_per_question"`
}

type pythonResult struct {
	Index     int    `json:"question_index"`
	ID        string `json:"question_id"`
	Question  string `json:"question"`
	Expected  any    `json:"expected_answer"`
	Trap      string `json:"adversarial_answer,omitempty"`
	Generated string `json:"generated_answer"`
	Category  any    `json:"category"`
	Error     string `json:"error,omitempty"`
	*pythonAnswer
}

// A pythonAnswer is the keys that a failed question lacks.
type pythonAnswer struct {
	Tier           memory.Tier   `json:"tier"`
	Confidence     float64       `json:"confidence"`
	Approximate    bool          `json:"is_approximate"`
	NotMentioned   bool          `json:"is_not_mentioned"`
	Temporal       bool          `json:"is_temporal_question"`
	Entities       []string      `json:"entities_tracked"`
	HasChain       bool          `json:"has_reasoning_chain"`
	Steps          int           `json:"reasoning_steps"`
	Iterations     int           `json:"iterations"`
	TotalFacts     int           `json:"total_facts"`
	RetrievalTime  float64       `json:"retrieval_time"`
	GenerationTime float64       `json:"generation_time"`
	TotalTime      float64       `json:"total_time"`
	Rounds         []pythonRound `json:"iteration_details"`
	Chain          *pythonChain  `json:"reasoning_chain"`
	Facts          []string      `json:"all_facts"`
}

type pythonRound struct {
	Iteration      int      `json:"iteration"`
	Question       string   `json:"query_original"`
	Query          string   `json:"query_refined"`
	Anchor         []string `json:"facts_from_original"`
	Found          []string `json:"facts_from_refined"`
	Linked         []string `json:"facts_expanded"`
	Count          int      `json:"facts_count"`
	Exact          bool     `json:"has_exact"`
	Inferrable     bool     `json:"has_inferrable"`
	Partial        bool     `json:"has_partial"`
	Confidence     float64  `json:"confidence"`
	Missing        string   `json:"missing_info"`
	AssessPrompt   string   `json:"sufficiency_prompt"`
	AssessResponse string   `json:"sufficiency_response"`
	RefinePrompt   string   `json:"refine_prompt"`
	RefineResponse string   `json:"refine_response"`
}

type pythonChain struct {
	Steps      []string `json:"steps"`
	Entities   []string `json:"entities_involved"`
	Confidence float64  `json:"confidence"`
}

package modeltest

import (
	"cmp"
	"encoding/json"
	"net/http"
	"path"
	"strings"

	"github.com/evimem-go/evimem/model/internal/inputs"
)

type object = map[string]any

type geminiContent struct{ Parts []struct{ Text string } }

func (c geminiContent) text() string {
	var text strings.Builder
	for _, part := range c.Parts {
		text.WriteString(part.Text)
	}
	return text.String()
}

// requestBody has the fields of all four routes.
type requestBody struct {
	Model          string
	Messages       []struct{ Role, Content string }
	ResponseFormat struct {
		JSONSchema struct {
			Name   string
			Schema json.RawMessage
		} `json:"json_schema"`
	} `json:"response_format"`
	Input      []string
	Dimensions int

	SystemInstruction geminiContent
	Contents          []geminiContent
	GenerationConfig  struct{ ResponseJSONSchema json.RawMessage }
	Requests          []struct {
		Content              geminiContent
		OutputDimensionality int
	}
}

// readCall also returns the vector width that was asked for, if any.
func readCall(r *http.Request, body []byte) (call Call, width int, ok bool) {
	var req requestBody
	if json.Unmarshal(body, &req) != nil {
		return Call{}, 0, false
	}
	call = Call{Model: req.Model, URL: r.URL.RequestURI(), Header: r.Header.Clone(), Body: string(body)}
	name, method, _ := strings.Cut(path.Base(r.URL.Path), ":")
	switch {
	case strings.HasSuffix(r.URL.Path, "/chat/completions"):
		call.Prompt, call.Schema = req.ResponseFormat.JSONSchema.Name, req.ResponseFormat.JSONSchema.Schema
		for _, message := range req.Messages {
			if message.Role == "system" {
				call.System += message.Content
			} else {
				call.User += message.Content
			}
		}
	case name == "embeddings":
		call.Embed, call.Texts, width = true, req.Input, req.Dimensions
	case method == "generateContent":
		call.Gemini, call.Model = true, name
		call.System, call.Schema = req.SystemInstruction.text(), req.GenerationConfig.ResponseJSONSchema
		for _, content := range req.Contents {
			call.User += content.text()
		}
	case method == "batchEmbedContents":
		call.Gemini, call.Model, call.Embed = true, name, true
		for _, request := range req.Requests {
			call.Texts = append(call.Texts, request.Content.text())
			width = request.OutputDimensionality
		}
	default:
		return Call{}, 0, false
	}
	return call, width, true
}

func replyBody(call Call, r Response) object {
	input := cmp.Or(r.PromptTokens, inputs.Tokens(call.System, call.User)+inputs.Tokens(call.Texts...))
	if call.Gemini {
		return geminiReply(call, r, input)
	}
	if call.Embed {
		data := make([]object, len(r.Vectors))
		for i, vector := range r.Vectors {
			data[i] = object{"index": i, "embedding": vector}
		}
		return object{"data": data, "usage": object{"prompt_tokens": input, "total_tokens": input}}
	}
	finish := "stop"
	if r.CutOff {
		finish = "length"
	}
	output := inputs.Tokens(r.Text)
	return object{
		"choices": []object{{"message": object{"role": "assistant", "content": r.Text}, "finish_reason": finish}},
		"usage":   object{"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output},
	}
}

func geminiReply(call Call, r Response, input int) object {
	if call.Embed {
		embeddings := make([]object, len(r.Vectors))
		for i, vector := range r.Vectors {
			embeddings[i] = object{"values": vector}
		}
		return object{"embeddings": embeddings}
	}
	candidate := object{"finishReason": "STOP"}
	if r.CutOff {
		candidate["finishReason"] = "MAX_TOKENS"
	}
	if r.Text != "" {
		candidate["content"] = object{"role": "model", "parts": []object{{"text": r.Text}}}
	}
	output := inputs.Tokens(r.Text)
	return object{
		"candidates":    []object{candidate},
		"usageMetadata": object{"promptTokenCount": input, "candidatesTokenCount": output, "totalTokenCount": input + output},
	}
}

//go:build agents

package clients

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strings"
)

// item is a message or a part of one, in any of the four APIs.
type item struct {
	Role, Type, Text       string
	Content, Parts, Output content
	FunctionResponse       *struct {
		Response struct{ Output, Error string }
	}
}

// content is a string or a list of items.
type content []item

func (c *content) UnmarshalJSON(data []byte) error {
	var s string
	if json.Unmarshal(data, &s) == nil {
		*c = content{{Text: s}}
		return nil
	}
	return json.Unmarshal(data, (*[]item)(c))
}

func (c content) String() string {
	var b strings.Builder
	for _, part := range c {
		b.WriteString(part.Text + part.Content.String() + part.Output.String())
		if r := part.FunctionResponse; r != nil {
			b.WriteString(r.Response.Output + r.Response.Error)
		}
	}
	return b.String()
}

type request struct {
	Messages, Input, Contents content
	Tools                     []json.RawMessage
}

// talk is a conversation since its last prompt.
type talk struct {
	task    string
	results []string
}

func (t *talk) follow(items content, role string) {
	for _, it := range items {
		role := cmp.Or(it.Role, role)
		switch {
		case role == "tool", it.Type == "tool_result", strings.HasSuffix(it.Type, "_output"), it.FunctionResponse != nil:
			t.results = append(t.results, content{it}.String())
		case role == "user":
			if m := taskPath.FindStringSubmatch(it.Text); m != nil {
				*t = talk{task: m[1]}
			}
			t.follow(append(it.Content, it.Parts...), role)
		}
	}
}

// move is one answer of the model: a call of a tool, or else words.
type move struct {
	tool  string
	args  map[string]string
	words string
}

func quote[T any](v T) string {
	data, _ := json.Marshal(v)
	return string(data)
}

// Every answer costs the same, so that totals can be checked.
const tokensIn, tokensOut = 100, 20

// answer streams a move in the API that the path belongs to.
func answer(w http.ResponseWriter, path string, m move) {
	w.Header().Set("Content-Type", "text/event-stream")
	id := fmt.Sprintf("id_%x", rand.Uint64())
	switch {
	case strings.HasSuffix(path, "/messages"):
		anthropic(w, id, bill{input: tokensIn, output: tokensOut}, m)
	case strings.HasSuffix(path, "/responses"):
		responses(w, id, bill{input: tokensIn, output: tokensOut}, m)
	case strings.HasSuffix(path, "/completions"):
		completions(w, id, m)
	default:
		google(w, path, m)
	}
}

func event(w io.Writer, kind, format string, args ...any) {
	fmt.Fprintf(w, "event: %s\ndata: {\"type\":%q%s}\n\n", kind, kind, fmt.Sprintf(format, args...))
}

// bill is what one answer is said to have used. input includes cached.
type bill struct{ input, cached, output int }

// anthropic streams the moves as one answer.
func anthropic(w io.Writer, id string, used bill, moves ...move) {
	event(w, "message_start", `,"message":{"id":"msg_%s","type":"message","role":"assistant","model":"claude-sonnet-4-5","content":[],`+
		`"stop_reason":null,"usage":{"input_tokens":%d,"cache_read_input_tokens":%d,"output_tokens":1}}`, id, used.input-used.cached, used.cached)
	stop := "end_turn"
	for i, m := range moves {
		block, delta := `{"type":"text","text":""}`, `{"type":"text_delta","text":`+quote(m.words)+`}`
		if m.tool != "" {
			block = fmt.Sprintf(`{"type":"tool_use","id":"toolu_%s_%d","name":%q,"input":{}}`, id, i, m.tool)
			delta = `{"type":"input_json_delta","partial_json":` + quote(quote(m.args)) + `}`
			stop = "tool_use"
		}
		event(w, "content_block_start", `,"index":%d,"content_block":%s`, i, block)
		event(w, "content_block_delta", `,"index":%d,"delta":%s`, i, delta)
		event(w, "content_block_stop", `,"index":%d`, i)
	}
	event(w, "message_delta", `,"delta":{"stop_reason":%q},"usage":{"output_tokens":%d}`, stop, used.output)
	event(w, "message_stop", "")
}

// responses streams the moves as one answer.
func responses(w io.Writer, id string, used bill, moves ...move) {
	event(w, "response.created", `,"response":{"id":%q}`, id)
	for i, m := range moves {
		out := fmt.Sprintf(`{"type":"message","id":%q,"role":"assistant","content":[{"type":"output_text","text":%s}]}`, id, quote(m.words))
		if m.tool != "" {
			out = fmt.Sprintf(`{"type":"function_call","call_id":"%s_%d","name":%q,"arguments":%s}`, id, i, m.tool, quote(quote(m.args)))
		}
		event(w, "response.output_item.done", `,"output_index":%d,"item":%s`, i, out)
	}
	event(w, "response.completed", `,"response":{"id":%q,"usage":{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d},"output_tokens":%d,"total_tokens":%d}}`,
		id, used.input, used.cached, used.output, used.input+used.output)
}

func completions(w io.Writer, id string, m move) {
	delta, stop := `"content":`+quote(m.words), "stop"
	if m.tool != "" {
		delta = fmt.Sprintf(`"tool_calls":[{"index":0,"id":%q,"type":"function","function":{"name":%q,"arguments":%s}}]`, id, m.tool, quote(quote(m.args)))
		stop = "tool_calls"
	}
	const chunk = `data: {"id":%q,"object":"chat.completion.chunk","created":1,"model":"mock-model","choices":[{"index":0,`
	fmt.Fprintf(w, chunk+`"delta":{"role":"assistant",%s},"finish_reason":null}]}`+"\n\n", id, delta)
	fmt.Fprintf(w, chunk+`"delta":{},"finish_reason":%q}],"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`+"\n\ndata: [DONE]\n\n",
		id, stop, tokensIn, tokensOut, tokensIn+tokensOut)
}

func google(w http.ResponseWriter, path string, m move) {
	part := `{"text":` + quote(m.words) + `}`
	if m.tool != "" {
		part = fmt.Sprintf(`{"functionCall":{"name":%q,"args":%s}}`, m.tool, quote(m.args))
	}
	body := fmt.Sprintf(`{"candidates":[{"index":0,"content":{"role":"model","parts":[%s]},"finishReason":"STOP"}],`+
		`"usageMetadata":{"promptTokenCount":%d,"candidatesTokenCount":%d,"totalTokenCount":%d}}`, part, tokensIn, tokensOut, tokensIn+tokensOut)
	if strings.HasSuffix(path, ":streamGenerateContent") {
		fmt.Fprintf(w, "data: %s\n\n", body)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprint(w, body)
}

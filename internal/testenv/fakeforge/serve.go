package fakeforge

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
)

// object is a JSON object of a reply.
type object = map[string]any

// exchange is one request, with what its handler needs.
type exchange struct {
	*State
	w http.ResponseWriter
	r *http.Request
	// input holds every field that apnea sends in a body.
	input struct {
		Title, Body, Description, Head, Base string
		SourceBranch                         string `json:"source_branch"`
		TargetBranch                         string `json:"target_branch"`
		TargetProject                        int    `json:"target_project_id"`
		Draft                                bool
		Variables                            struct {
			Number int
			After  string
		}
	}
}

type routes = map[string]func(*exchange)

func (f Forge) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	err := f.Update(func(s *State) {
		x := &exchange{State: s, w: w, r: r}
		if x.answerCanned() {
			return
		}
		isJSON := strings.HasPrefix(r.Header.Get("Content-Type"), "application/json")
		if r.Method != http.MethodGet && (!isJSON || json.NewDecoder(r.Body).Decode(&x.input) != nil) {
			x.fail(http.StatusUnsupportedMediaType, "The body is not JSON")
			return
		}
		mux := http.NewServeMux()
		for _, table := range []routes{githubRoutes(), gitlabRoutes()} {
			for pattern, handle := range table {
				mux.HandleFunc(pattern, func(_ http.ResponseWriter, matched *http.Request) {
					x.r = matched
					handle(x)
				})
			}
		}
		mux.ServeHTTP(w, r)
	})
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
	}
}

func (x *exchange) answerCanned() bool {
	for key, reply := range x.Canned {
		if strings.Contains(x.r.Method+" "+x.r.URL.RequestURI(), key) {
			x.w.Header().Set("Content-Type", "application/json")
			x.w.WriteHeader(cmp.Or(reply.Status, http.StatusOK))
			_, _ = io.WriteString(x.w, reply.Body)
			return true
		}
	}
	return false
}

func (x *exchange) answer(value any) {
	x.w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(x.w).Encode(value)
}

func (x *exchange) fail(status int, message string) {
	x.w.Header().Set("Content-Type", "application/json")
	x.w.WriteHeader(status)
	x.answer(object{"message": message})
}

func (x *exchange) answerLog() {
	x.w.Header().Set("Content-Type", "text/plain")
	_, _ = io.WriteString(x.w, x.log())
}

// answerPage sends the page of a list that was asked for.
func (x *exchange) answerPage(items []object) {
	size := cmp.Or(number(x.r.URL.Query().Get("per_page")), 20)
	start := min(len(items), size*(cmp.Or(number(x.r.URL.Query().Get("page")), 1)-1))
	x.answer(append([]object{}, items[start:min(len(items), start+size)]...))
}

func number(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

// onTicket is a handler for a path with a ticket's number in it.
func onTicket(handle func(x *exchange, n int, t *Ticket)) func(*exchange) {
	return func(x *exchange) {
		n := number(x.r.PathValue("n"))
		if n < 1 || n > len(x.Tickets) {
			x.fail(http.StatusNotFound, "Not Found")
			return
		}
		handle(x, n, x.Tickets[n-1])
	}
}

// Package fault defines refusals: errors with a stable code, the facts that a
// script needs, and the way out.
package fault

import (
	"context"
	"errors"
	"fmt"
	"syscall"
)

// Code is a stable snake_case name. A package declares the codes that only it
// raises, and docs/errors.md lists them all.
type Code string

// Codes that any package may raise.
const (
	Usage       Code = "usage"
	BadFile     Code = "bad_file"
	Busy        Code = "busy"
	DiskFull    Code = "disk_full"
	Interrupted Code = "interrupted"
	Failed      Code = "failed"
	// SandboxDenied is a failure that names something which the sandbox keeps back.
	SandboxDenied Code = "sandbox_denied"
)

// Details is a refusal's "data".
type Details struct {
	Gate      Code     `json:"gate,omitempty"`
	GateKey   string   `json:"gate_key,omitempty"`
	Cap       int      `json:"cap,omitempty"`
	Step      string   `json:"step,omitempty"`
	Kind      string   `json:"kind,omitempty"`
	Allowed   []string `json:"allowed,omitzero"`
	File      string   `json:"file,omitempty"`
	Key       string   `json:"key,omitempty"`
	Paths     []string `json:"paths,omitempty"`
	Artifact  string   `json:"artifact,omitempty"`
	Commands  []string `json:"commands,omitempty"`
	Outputs   []string `json:"outputs,omitempty"`
	VerifyLog string   `json:"verify_log,omitempty"`
	// Evidence is the findings, question or log tail behind the refusal.
	Evidence string `json:"evidence,omitempty"`
	// Warnings tell of what else happened, such as files that were put back.
	Warnings []string `json:"warnings,omitempty"`
	// Ways are command lines that would go on, the best first.
	Ways []string `json:"ways,omitempty"`
}

// Error is a refusal. Its message names the cause and the way out.
type Error struct {
	Code    Code
	Message string
	Details
	// NeedsPerson marks the stop of an unattended command: exit status 4.
	NeedsPerson bool
}

func (e *Error) Error() string { return e.Message }

// New makes a refusal.
func New(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// Gate makes a refusal whose code is also its data.gate.
func Gate(code Code, format string, args ...any) *Error {
	return New(code, format, args...).With(Details{Gate: code})
}

// With sets the details, and keeps the gate.
func (e *Error) With(d Details) *Error {
	if d.Gate == "" {
		d.Gate = e.Gate
	}
	e.Details = d
	return e
}

// Try adds command lines that would go on.
func (e *Error) Try(commands ...string) *Error {
	e.Ways = append(e.Ways, commands...)
	return e
}

// Is reports whether err is a refusal with this code.
func Is(err error, code Code) bool {
	refusal, ok := errors.AsType[*Error](err)
	return ok && refusal.Code == code
}

// From returns the refusal in err, or gives any other error a code.
func From(err error) *Error {
	if refusal, ok := errors.AsType[*Error](err); ok {
		return refusal
	}
	switch {
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return New(DiskFull, "the disk is full (%v); make room and run the same command again", err)
	case errors.Is(err, context.Canceled):
		return New(Interrupted, "interrupted; nothing is lost, and the same command goes on from here")
	}
	return New(Failed, "%v", err)
}

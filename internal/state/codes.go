package state

import "apnea/internal/fault"

// Gates: refusals whose code is also data.gate.
const (
	GateStart         fault.Code = "start"
	GateCleanTree     fault.Code = "clean_tree"
	GatePending       fault.Code = "dispatch_pending"
	GateRedelivery    fault.Code = "redelivery"
	GateRework        fault.Code = "rework"
	GateRoundCap      fault.Code = "round_cap"
	GateWait          fault.Code = "wait"
	GateReviewerClean fault.Code = "reviewer_clean_tree"
	GateCommit        fault.Code = "commit"
	GateAbandon       fault.Code = "abandon"
)

// Other refusals of the workflow.
const (
	NoRun        fault.Code = "no_run"
	InvalidState fault.Code = "invalid_state"
	WrongKind    fault.Code = "wrong_kind"
	WrongStep    fault.Code = "wrong_step"
	UnknownGate  fault.Code = "unknown_gate"
	UnknownNote  fault.Code = "unknown_note"
	BadPath      fault.Code = "bad_path"
	DirtyOverlap fault.Code = "dirty_overlap"
	RestlessFile fault.Code = "restless_file"
	SecretFile   fault.Code = "secret_file"
	AgentFailed  fault.Code = "agent_failed"
	AgentAuth    fault.Code = "agent_auth"
	AgentBlocked fault.Code = "blocked"
	Stalled      fault.Code = "stalled"
	Budget       fault.Code = "budget"
	Paused       fault.Code = "paused"
)

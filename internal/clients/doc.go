// Package clients tests apnea with the real agent CLIs, against a mock model on
// loopback. Its tests need the build tag "agents"; scripts/test-agents installs
// the clients and runs them with no network.
package clients

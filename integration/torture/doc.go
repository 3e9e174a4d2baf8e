// Package torture checks Park's guarantees against real processes under faults.
// Its tests need Linux. docs/guarantees.md says how to run them for longer.
package torture

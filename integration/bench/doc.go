// Package bench measures real park processes. It reports figures, and asserts none of them.
package bench

// Package integration tests real park processes, as their clients and operators see them.
package integration

// Package access tests users and rights, TLS, secrets and limits on real park processes.
package access

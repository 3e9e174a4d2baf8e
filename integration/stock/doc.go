// Package stock runs other projects' Redis clients, unchanged, against Park. It is a module of
// its own, to keep them out of Park's go.mod. The Node clients need `npm ci` in node/.
package stock

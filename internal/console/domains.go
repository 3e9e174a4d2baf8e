package console

import (
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/park/park/resp"
)

// A branch is a domain, or a category, whose name ends in a dot.
type branch struct {
	Name label `json:"name"`
	// Title is the part of the name below its category.
	Title    label `json:"title"`
	Category bool  `json:"category"`
}

// listDomains lists one level of the tree or, with a filter, the domains of every level.
func listDomains(v *visit) (page[branch], error) {
	if newFilter(v.query.Get("filter")) != "" {
		found, err := v.names("PARK.DOMAINS").page(v)
		return withItems(found, convert(found.Items, func(name string) branch { return branch{Name: label(name), Title: label(name)} })), err
	}
	p, category, after := page[branch]{Items: []branch{}}, v.name("category"), v.name("after")
	domains := v.names("PARK.DOMAINS", "PREFIX", category)
	for {
		names, err := domains.fetch(after, pageSize+1)
		if err != nil || len(names) == 0 {
			return p, err
		}
		for _, name := range names {
			if name <= after {
				continue // it is in the category just listed
			}
			if len(p.Items) == pageSize {
				p.Next = label(after)
				return p, nil
			}
			title := name[len(category):]
			first, _, dotted := strings.Cut(title, ".")
			if after = name; dotted {
				title = first + "."
				after = category + title + "\xff" // past every name in it, since names are UTF-8
			}
			p.Items = append(p.Items, branch{label(category + title), label(title), dotted})
		}
	}
}

type node struct {
	Name     label `json:"name"`
	Value    value `json:"value"`
	Version  int64 `json:"version"`
	Revision int64 `json:"revision"`
	Created  int64 `json:"created"`
	Policy   label `json:"policy"`
	Creator  label `json:"creator"`
	Session  int64 `json:"session"`
	TTL      int64 `json:"ttl"`
}

func nodeOf(r record, show func(string) value) node {
	return node{
		Name: r.label("node"), Value: show(r.text("value")), Version: r.number("version"), Revision: r.number("revision"),
		Created: r.number("created"), Policy: r.label("policy"), Creator: r.label("creator"), Session: r.number("session"), TTL: r.number("ttl"),
	}
}

func listNodes(v *visit) (page[node], error) {
	return listing[node]{
		command: []string{"PARK.LIST", v.name("domain")},
		batch:   250, // the values come too, and each may be large
		read: func(words ...string) ([]node, error) {
			reply, err := v.record(words...)
			return convert(reply.list("nodes"), func(r record) node { return nodeOf(r, preview) }), err
		},
		cursor: func(n node) string { return decimal(n.Created) },
		text:   func(n node) string { return string(n.Name) },
	}.page(v)
}

func describeNode(v *visit) (node, error) {
	reply, err := v.record("PARK.GET", v.name("domain"), v.name("node"))
	if err == nil && reply == nil {
		err = resp.NoNode.Errorf("the node does not exist")
	}
	return nodeOf(reply, wholeValue), err
}

// editNode takes the new value as the body. FORCE keeps it to administrators, and has it logged.
func (c *Console) editNode(w http.ResponseWriter, v *visit) error {
	const escapedByte = int64(len(`\xff`))
	body, err := io.ReadAll(http.MaxBytesReader(w, v.request.Body, escapedByte*(c.config.ValueBytes+1)))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return resp.Err.Errorf("the value is larger than %d bytes (--max-value)", c.config.ValueBytes)
	} else if err != nil {
		return err
	}
	data := string(body)
	if v.query.Has("escaped") {
		if data, err = strconv.Unquote(strings.TrimSpace(data)); err != nil {
			return resp.Err.Errorf(`the value must be one line in double quotes, with escapes such as \n, \" and \xff`)
		}
	}
	// A node that was deleted and made again can be at the same version, but not at the same revision.
	return v.do("PARK.UPDATE", v.name("domain"), v.name("node"), data,
		"IFVERSION", v.query.Get("version"), "IFREVISION", v.query.Get("revision"), "FORCE").Err()
}

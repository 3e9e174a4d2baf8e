package console

import (
	"maps"
)

// A standing is who the visitor is, and the fields of the member's INFO.
type standing struct {
	User label             `json:"user"`
	Info map[string]string `json:"info"`
}

func status(v *visit) (standing, error) {
	sections, err := v.client.InfoMap(v.ctx).Result()
	s := standing{User: label(v.user), Info: map[string]string{}}
	for _, fields := range sections {
		maps.Copy(s.Info, fields)
	}
	return s, err
}

type member struct {
	Name    label `json:"name"`
	Address label `json:"address"`
	Role    label `json:"role"`
	Healthy bool  `json:"healthy"`
	Applied int64 `json:"applied"`
	Lag     int64 `json:"lag"`
	Self    bool  `json:"self"`
}

type overview struct {
	Members []member `json:"members"`
	Beats   []beat   `json:"beats"`
}

func (c *Console) cluster(v *visit) (overview, error) {
	reply, err := v.do("PARK.MEMBER", "LIST").Slice()
	return overview{convert(records(reply), func(r record) member {
		return member{
			Name: r.label("name"), Address: r.label("address"), Role: r.label("role"), Healthy: r.number("healthy") == 1,
			Applied: r.number("applied"), Lag: r.number("lag"), Self: r.number("self") == 1,
		}
	}), c.pulse.recent()}, err
}

package clientlib

// FillSlots makes c as busy as MaxCalls allows, until free is called.
func FillSlots(c *Client) (free func()) {
	for range cap(c.slots) {
		c.slots <- struct{}{}
	}
	return func() {
		for range cap(c.slots) {
			<-c.slots
		}
	}
}

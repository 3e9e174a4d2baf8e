package commands

// addRedisTypes adds the commands for plain keys.
func (t *Table) addRedisTypes() {}

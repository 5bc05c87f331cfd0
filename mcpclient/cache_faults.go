package mcpclient

// RetryFaults outdates the answers that failed for a reason that may have cleared,
// so that whoever shows them reads them again.
func (c *Cache) RetryFaults() {
	var changed []Query
	c.mu.Lock()
	for _, q := range c.entries.Keys() {
		if e, _ := c.entries.Peek(q); e.isFault() && !e.Outdated {
			e.Outdated, changed = true, append(changed, q)
		}
	}
	notify := c.onChange
	c.mu.Unlock()
	if len(changed) > 0 {
		notify(changed)
	}
}

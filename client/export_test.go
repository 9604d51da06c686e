package client

import (
	"context"
	"time"
)

// SetClock replaces the passing of time.
func (c *Client) SetClock(now func() time.Time, sleep func(context.Context, time.Duration) error) {
	c.now, c.sleep = now, sleep
}

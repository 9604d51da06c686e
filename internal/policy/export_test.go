package policy

import "time"

// OnSleep has the store call sleep instead of waiting.
func (s *Store) OnSleep(sleep func(time.Duration)) { s.sleep = sleep }

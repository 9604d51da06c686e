package wire

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/tidwall/gjson"
)

// An agent sends its instructions, its tools and all of its earlier turns with every call. So what they came to is
// remembered by their hash, and a call counts only what is new. No text is kept.

const (
	// A part below worthRemembering bytes is counted about as quickly as it is looked up and stored.
	worthRemembering = 2048
	// The counts are remembered after each of the latestTurns, in which clients move their cache marks, and after every
	// markEvery turns, for a client that rewrites an old one.
	latestTurns, markEvery = 4, 32
	maxRememberedTools     = 128
)

type rememberedCounts struct {
	hash uint64
	counts
}

var (
	seed = maphash.MakeSeed()
	// remembered has one place for each hash, and the latest takes it.
	remembered [1 << 15]atomic.Pointer[rememberedCounts]
)

func (c *counts) remember(hash uint64) {
	if len(c.loadedTools) <= maxRememberedTools {
		remembered[hash%uint64(len(remembered))].Store(&rememberedCounts{hash: hash, counts: c.clone()})
	}
}

func recall(hash uint64) (_ counts, isKnown bool) {
	known := remembered[hash%uint64(len(remembered))].Load()
	if known == nil || known.hash != hash {
		return counts{}, false
	}
	return known.clone(), true
}

func (c counts) clone() counts {
	c.loadedTools = maps.Clone(c.loadedTools)
	return c
}

// extended is the hash of what has one hash, followed by a text.
func extended(hash uint64, text string) uint64 {
	return maphash.Comparable(seed, [...]uint64{hash, maphash.String(seed, text)})
}

// begin starts a part from nothing. It returns the counts so far, and a hash of all that the part depends on.
func (c *Counter) begin(name string) (before counts, hash uint64) {
	before = c.counts
	c.counts = counts{loadedTools: before.loadedTools}

	hash = c.salt
	for tool := range c.loadedTools {
		hash += tool
	}
	return before, extended(hash, name)
}

// end adds the counts from before the part again.
func (c *Counter) end(before *counts) {
	c.text += before.text
	c.rough += before.rough
	c.other += before.other
	c.audio += before.audio
	c.namesFiles = c.namesFiles || before.namesFiles
	if c.cacheFor == "" || before.cacheFor == "1h" {
		c.cacheFor = before.cacheFor
	}
}

// Part counts a member of a request with a function, which must be the same whenever its route names that member.
func (c *Counter) Part(r *Request, name string, count func(*Counter, gjson.Result)) {
	value := r.Get(name)
	if len(value.Raw) < worthRemembering {
		count(c, value)
		return
	}

	before, hash := c.begin(name)
	defer c.end(&before)
	hash = extended(hash, value.Raw)
	if known, isKnown := recall(hash); isKnown {
		c.counts = known
		return
	}
	count(c, value)
	c.remember(hash)
}

// Turns counts the items of a request's conversation, unless that is one string.
func (c *Counter) Turns(r *Request) {
	format, list := r.Route.Protocol, r.Get(r.Route.Turns)
	if list.IsObject() && r.Route.ProtoJSON {
		format.CountMessage(c, list)
	}
	if len(list.Raw) < worthRemembering {
		r.EachTurn(func(turn gjson.Result) { format.CountMessage(c, turn) })
		return
	}

	before, hash := c.begin(r.Route.Turns)
	defer c.end(&before)
	// Each hash is that of the conversation up to the end of a turn.
	hashes := make([]uint64, len(r.turns))
	for i, turn := range r.turns {
		hash = extended(hash, turn)
		hashes[i] = hash
	}

	for i := c.resume(hashes); i < len(hashes); i++ {
		format.CountMessage(c, gjson.Parse(r.turns[i]))
		if i >= len(hashes)-latestTurns || (i+1)%markEvery == 0 {
			c.remember(hashes[i])
		}
	}
}

// resume takes the counts of the longest start of a conversation that is remembered, and returns how many turns it has.
func (c *Counter) resume(hashes []uint64) int {
	for i, hash := range slices.Backward(hashes) {
		if known, isKnown := recall(hash); isKnown {
			c.counts = known
			return i + 1
		}
	}
	return 0
}

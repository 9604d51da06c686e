package targethealth

import (
	"slices"
	"time"
)

// This file says when a silent attempt is given up for another endpoint.
//
// A provider that is silent may be at work, and bills that work even if Weir hangs up. So no fixed time will do: a call
// waits as long as its size could need, unless the endpoint is answering nobody.

const (
	// A reply begins within openingWait, plus the time to read the prompt, plus that of any work that comes before it.
	openingWait           = 20 * time.Second
	promptTokensPerSecond = 5000
	mediaWait             = 5 * time.Minute
	// A model writes so many tokens a second when it is at its slowest, and when it is fast.
	slowTokensPerSecond, fastTokensPerSecond = 20, 200

	// knownPace is after how many replies their pace is trusted.
	knownPace = 5
)

// pace is how soon replies have begun lately.
type pace struct {
	replies int
	// slowest fades by a hundredth with each reply.
	slowest time.Duration
}

func (p *pace) add(waited time.Duration) {
	p.replies++
	p.slowest = max(waited, p.slowest-p.slowest/100)
}

// expectedWait is the time after which a reply is late. New calls then avoid an endpoint that answers nobody.
func (p *pace) expectedWait() time.Duration {
	if p.replies < knownPace {
		return 30 * time.Second
	}
	return max(2*p.slowest, time.Second)
}

// hopelessWait is the time after which a call leaves an endpoint that answers nobody.
func (p *pace) hopelessWait() time.Duration {
	if p.replies < knownPace {
		return 2 * time.Minute
	}
	return max(10*p.slowest, 10*time.Second)
}

// Silence judges one attempt whose reply has not begun. Any goroutine may use it.
type Silence struct {
	Attempt Attempt
	// Alternatives are the endpoints that the call could move to.
	Alternatives            []*Endpoint
	PromptTokens, MaxOutput int64
	// WorksOnMedia is set for images and audio, whose time no count of tokens tells.
	WorksOnMedia bool
	// FirstByteSeconds is the operator's own bound, or nil.
	FirstByteSeconds *int
}

// IsTooLong reports whether the call is better off at another endpoint, after it has waited so long.
func (s *Silence) IsTooLong(waited time.Duration) bool {
	if !slices.ContainsFunc(s.Alternatives, (*Endpoint).IsSound) {
		return false
	}
	if s.FirstByteSeconds != nil {
		return waited >= time.Duration(*s.FirstByteSeconds)*time.Second
	}

	recent := s.paceOfModel()
	// The recent replies may all have been short ones, so a long one gets some time too.
	hopeless := max(recent.hopelessWait(), min(s.silentWork(fastTokensPerSecond), time.Minute))
	reading := time.Duration(s.PromptTokens/promptTokensPerSecond) * time.Second
	needed := max(openingWait+reading+s.silentWork(slowTokensPerSecond), 4*recent.slowest)
	return waited >= needed || waited >= hopeless && s.Attempt.IsAmongUnanswered()
}

// silentWork is the time of the output that may come before the first byte.
func (s *Silence) silentWork(tokensPerSecond int64) time.Duration {
	const mostSeconds = 3600
	switch {
	case s.WorksOnMedia:
		return mediaWait
	case s.Attempt.StartsSilent:
		return time.Duration(min(s.MaxOutput/tokensPerSecond, mostSeconds)) * time.Second
	default:
		return 0
	}
}

// paceOfModel also goes by the other endpoints, which show how long the model takes even if this one never answered.
func (s *Silence) paceOfModel() (all pace) {
	for _, e := range append([]*Endpoint{s.Attempt.Endpoint}, s.Alternatives...) {
		e.mu.Lock()
		own := e.paceOf(s.Attempt.StartsSilent)
		all = pace{replies: all.replies + own.replies, slowest: max(all.slowest, own.slowest)}
		e.mu.Unlock()
	}
	return all
}

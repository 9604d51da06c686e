package alert

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/weir/weir/db"
	"github.com/weir/weir/internal/alert/delivery"
	"github.com/weir/weir/internal/domain"
	"github.com/weir/weir/internal/domain/calendar"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/lists"
	"github.com/weir/weir/internal/platform/paging"
	"github.com/weir/weir/internal/policy"
)

// recordAtOnce bounds one transaction.
const recordAtOnce = 200

// candidate is an alert unless one with its key has fired.
type candidate struct {
	key      key
	tenantID int64
	kind     Type
	at       time.Time
	// ends is when its period does. It is zero for one that never does.
	ends time.Time
	route
	// mark is set for a threshold, which fires only if it can claim the mark's round.
	mark *db.AlertMark
	// eachTagValue is set for a threshold of a limit that counts each value of a tag.
	eachTagValue threshold
	// write is called only for a new alert. It returns false if there turns out to be nothing to say.
	write func(ctx context.Context, t *tenant) (Data, delivery.Message, bool)
}

// route says who hears of an alert. The zero one is every channel, and the admins by mail.
type route struct {
	// channels, unless it is nil, takes the place of everything else. If all are disabled, the admins are mailed.
	channels []string
	// personal goes to webhooks, and by mail to the user if there is one.
	personal bool
	user     string
	// team is the one that the alert is about. Its admins are mailed with the tenant's.
	team     string
	mailOnly bool
	operator bool
}

// tenant is what alerts need to know of one.
type tenant struct {
	id          int64
	name, title string
	days        calendar.Calendar
	channels    []domain.Channel
	// teamTitles are the teams' display names.
	teamTitles map[string]string
}

// record fires those of the candidates that have not fired, in their order, and says how many.
func (s *Service) record(ctx context.Context, candidates []candidate) (fired int, _ error) {
	var failures []error
	for chunk := range slices.Chunk(candidates, 10*recordAtOnce) {
		keys := make([][]byte, len(chunk))
		for i := range chunk {
			keys[i] = chunk[i].key[:]
		}
		found, err := s.queries.AlertKeysKnown(ctx, keys)
		if err != nil {
			return fired, err
		}
		known := map[key]bool{}
		fresh := map[int64][]candidate{}
		for _, k := range found {
			known[key(k)] = true
		}
		for _, c := range chunk {
			// A mark is claimed even if a node of an older release has recorded its alert.
			if !known[c.key] || c.mark != nil {
				known[c.key] = true
				fresh[c.tenantID] = append(fresh[c.tenantID], c)
			}
		}
		for tenantID, all := range fresh {
			for some := range slices.Chunk(all, recordAtOnce) {
				n, err := s.fire(ctx, tenantID, some)
				fired += n
				failures = append(failures, err)
			}
		}
	}
	return fired, errs.First(failures...)
}

func (s *Service) fire(ctx context.Context, tenantID int64, candidates []candidate) (int, error) {
	t, err := s.tenant(ctx, tenantID)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, nil
	}
	if err != nil {
		return 0, err
	}

	book, err := s.addressBook(ctx, tenantID, candidates)
	if err != nil {
		return 0, err
	}
	// The words come first, since they take reports, which must not wait inside a transaction.
	var drafts []draft
	announcer := announcer{queries: s.queries, tenant: t, counts: map[threshold]int64{}}
	for _, c := range candidates {
		isLast, err := announcer.announce(ctx, &c)
		if err != nil {
			return 0, err
		}
		data, message, ok := c.write(ctx, t)
		if !ok {
			continue
		}
		data.Tenant = t.name
		data.URL = message.URL
		message.About = t.title
		if isLast {
			message.Lead += lastAnnounced
		}

		if len(book.teamAdmins[c.team]) > 0 {
			message.Why = "You are an admin of " + t.title + " or of this team, or on one of the alert channels."
		}

		d := c.draft(data, message)
		d.out.Channels = c.channelsAmong(t.channels)
		d.out.Emails = book.emailsFor(c.route)
		if len(c.channels) > 0 && len(d.out.Channels) == 0 {
			d.out.Emails = book.admins
			d.out.Message.Why = delivery.WhyFallback
		}
		drafts = append(drafts, d)
	}

	var won []delivery.Outgoing
	err = pgx.BeginFunc(ctx, s.Pool, func(tx pgx.Tx) (err error) {
		for _, d := range drafts {
			if d.out.AlertID, err = d.insert(ctx, db.New(tx)); err != nil {
				return err
			}
			if d.out.AlertID != 0 {
				won = append(won, d.out)
			}
		}
		return s.Delivery.Enqueue(ctx, tx, won...)
	})
	if err != nil {
		return 0, err
	}

	for _, out := range won {
		s.fired.WithLabelValues(out.Event.Type).Inc()
	}
	return len(won), nil
}

// draft is an alert that is worded, and ready to be stored and sent.
type draft struct {
	row  db.AlertInsertParams
	mark *db.AlertMark
	out  delivery.Outgoing
}

// insert returns the new alert's id, or 0 if it has fired already.
func (d draft) insert(ctx context.Context, q *db.Queries) (int64, error) {
	if d.mark != nil {
		claimed, err := q.AlertMarkClaim(ctx, db.AlertMarkClaimParams(*d.mark))
		if err != nil || claimed == 0 {
			return 0, err
		}
	}
	id, err := q.AlertInsert(ctx, d.row)
	if errors.Is(err, pgx.ErrNoRows) {
		return 0, nil
	}
	return id, err
}

// forgetAt is nil for an alert that is kept for good.
func (c *candidate) forgetAt() *time.Time {
	if c.ends.IsZero() {
		return nil
	}
	return new(c.ends.Add(delivery.Kept))
}

func (c *candidate) draft(data Data, message delivery.Message) draft {
	at := c.at.UTC().Truncate(time.Second)
	row := db.AlertInsertParams{Key: c.key[:], TenantID: c.tenantID, Type: string(c.kind), At: at, Personal: c.personal}
	if c.operator {
		row.TenantID = 0
	}

	row.ForgetAt = c.forgetAt()
	message.Why = cmp.Or(message.Why,
		"You are an admin of "+message.About+", or on one of its alert channels. Its admins choose both in Weir.")
	// Both are plain data.
	row.Data, _ = json.Marshal(data)
	row.Message, _ = json.Marshal(message)
	if c.personal && c.channels == nil {
		// The reader is a user, who cannot open the console.
		message.Action, message.URL = "", ""
		message.Why = "You get this because the limit counts your own use."
	}

	return draft{row: row, mark: c.mark, out: delivery.Outgoing{
		TenantID: row.TenantID, Event: delivery.Event{Type: row.Type, Timestamp: at, Data: data},
		Message: message, Bulk: c.personal,
	}}
}

func (s *Service) tenant(ctx context.Context, id int64) (*tenant, error) {
	if id == 0 {
		// It is about the installation itself.
		return &tenant{days: calendar.Calendar{Zone: time.UTC}}, nil
	}
	row, err := s.queries.TenantByID(ctx, id)
	if err != nil {
		return nil, err
	}
	zone, zoneErr := calendar.LoadZone(row.TimeZone)
	teamTitles, titlesErr := s.Policy.TeamDisplayNames(ctx, id)
	channels, err := s.Policy.Channels(id).List(ctx, paging.Request{Size: policy.MaxChannels})
	return &tenant{
		id: id, name: row.Name, title: cmp.Or(row.DisplayName, row.Name),
		days: calendar.Calendar{Zone: zone}, channels: channels.Items, teamTitles: teamTitles,
	}, errs.First(zoneErr, titlesErr, err)
}

func (r route) channelsAmong(all []domain.Channel) []domain.Channel {
	return slices.DeleteFunc(slices.Clone(all), func(c domain.Channel) bool {
		switch {
		case c.Disabled || r.operator:
			return true
		case r.channels != nil:
			return !slices.Contains(r.channels, c.Name)
		default:
			return r.personal && c.Type != domain.ChannelWebhook || r.mailOnly && c.Type != domain.ChannelEmail
		}
	})
}

// addressBook has the addresses that some alerts need.
type addressBook struct {
	admins, operators []string
	users, teamAdmins map[string][]string
}

func (s *Service) addressBook(ctx context.Context, tenantID int64, candidates []candidate) (book addressBook, _ error) {
	var names, teams []string
	for _, c := range candidates {
		names, teams = append(names, c.user), append(teams, c.team)
	}
	admins, adminsErr := s.queries.AccountEmailsOfAdmins(ctx, tenantID)
	operators, operatorsErr := s.queries.AccountEmailsOfAdmins(ctx, 0)
	users, usersErr := s.queries.AlertUserEmails(ctx, db.AlertUserEmailsParams{TenantID: tenantID, Names: names})
	book = addressBook{admins: admins, operators: operators, users: map[string][]string{}}
	for _, user := range users {
		book.users[user.Name] = []string{user.Email}
	}

	about := db.AlertTeamAdminsParams{TenantID: tenantID, Teams: lists.Distinct(teams)}
	over, err := s.queries.AlertTeamAdmins(ctx, about)
	book.teamAdmins = map[string][]string{}
	for _, admin := range over {
		book.teamAdmins[admin.Team] = append(book.teamAdmins[admin.Team], admin.Email)
	}
	return book, errs.First(adminsErr, operatorsErr, usersErr, err)
}

func (b addressBook) emailsFor(r route) []string {
	switch {
	case r.channels != nil:
		return nil
	case r.operator:
		return b.operators
	case r.personal:
		return b.users[r.user]
	default:
		return slices.Concat(b.admins, b.teamAdmins[r.team])
	}
}

package scim

import (
	"encoding/json"
	"maps"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/labstack/echo/v4"

	"github.com/weir/weir/internal/people/directory"
	"github.com/weir/weir/internal/platform/errs"
	"github.com/weir/weir/internal/platform/lists"
)

const (
	listSchema = "urn:ietf:params:scim:api:messages:2.0:ListResponse"

	usualCount, maxCount = 100, 1000
)

type meta struct {
	ResourceType string    `json:"resourceType"`
	Created      time.Time `json:"created,omitzero"`
	LastModified time.Time `json:"lastModified,omitzero"`
	Location     string    `json:"location"`
}

func (r *request) metaOf(resourceType string, id uuid.UUID, created, modified time.Time) meta {
	return meta{
		ResourceType: resourceType, Location: r.base + "/" + resourceType + "s/" + id.String(),
		Created: created.UTC().Truncate(time.Second), LastModified: modified.UTC().Truncate(time.Second),
	}
}

// reference is a group's member, or a user's group.
type reference struct {
	Value   uuid.UUID `json:"value"`
	Type    string    `json:"type,omitempty"`
	Display string    `json:"display,omitempty"`
}

type listBody[T any] struct {
	Schemas      []string `json:"schemas"`
	TotalResults int      `json:"totalResults"`
	StartIndex   int      `json:"startIndex"`
	ItemsPerPage int      `json:"itemsPerPage"`
	Resources    []T      `json:"Resources"`
}

func listOf[T any](resources []T, skipped, total int) listBody[T] {
	return listBody[T]{
		Schemas: []string{listSchema}, TotalResults: total, StartIndex: skipped + 1,
		ItemsPerPage: len(resources), Resources: lists.OrEmpty(resources),
	}
}

// query reads a list's parameters. A number out of range becomes the nearest that is in it, as RFC 7644 asks.
func (r *request) query(known ...directory.Attribute) (directory.Query, error) {
	// A filter that was dropped would match everyone, and the directory would take the first for the one that it seeks.
	if _, err := url.ParseQuery(r.echo.QueryString()); err != nil {
		return directory.Query{}, bad("invalidFilter", "The query string is not valid: %s.", err)
	}
	filter, filterErr := parseFilter(r.echo.QueryParam("filter"), known...)
	start, startErr := r.number("startIndex", 1)
	count, countErr := r.number("count", usualCount)
	return directory.Query{
		Filter: filter, Skip: min(max(start, 1), math.MaxInt32) - 1, Size: min(max(count, 0), maxCount),
	}, errs.First(filterErr, startErr, countErr)
}

func (r *request) number(name string, usual int) (int, error) {
	text := r.echo.QueryParam(name)
	if text == "" {
		return usual, nil
	}
	number, err := strconv.Atoi(text)
	if err != nil {
		return 0, errs.Invalid(name, "must be a whole number")
	}
	return number, nil
}

// wants reports whether the answer is to have an attribute at the top of a resource. Asking for a part of one gives
// all of it.
func (r *request) wants(attribute string) bool {
	isNamed := func(parameter string, orPart bool) bool {
		for name := range strings.SplitSeq(strings.ToLower(r.echo.QueryParam(parameter)), ",") {
			name = strings.TrimSpace(name)
			for _, schema := range []string{userSchema, groupSchema} {
				name = strings.TrimPrefix(name, strings.ToLower(schema)+":")
			}
			rest, isStart := strings.CutPrefix(name, strings.ToLower(attribute))
			if isStart && (rest == "" || orPart && (rest[0] == '.' || rest[0] == ':')) {
				return true
			}
		}
		return false
	}

	switch {
	case attribute == "id" || attribute == "schemas":
		return true
	case r.echo.QueryParam("attributes") != "":
		return isNamed("attributes", true)
	}
	return !isNamed("excludedAttributes", false)
}

// trimmed is a resource with only the attributes that the request wants.
type trimmed struct {
	resource any
	wants    func(attribute string) bool
}

func (r *request) trim(resource any) trimmed { return trimmed{resource: resource, wants: r.wants} }

func (t trimmed) MarshalJSON() ([]byte, error) {
	text, err := json.Marshal(t.resource)
	var attributes map[string]json.RawMessage
	if err := errs.First(err, json.Unmarshal(text, &attributes)); err != nil {
		return nil, err
	}
	maps.DeleteFunc(attributes, func(name string, _ json.RawMessage) bool { return !t.wants(name) })
	return json.Marshal(attributes)
}

// replyWith answers with one resource, and says where a new one is.
func (r *request) replyWith(status int, resource any, location string) error {
	if status == http.StatusCreated {
		r.echo.Response().Header().Set(echo.HeaderLocation, location)
	}
	return r.reply(status, r.trim(resource))
}

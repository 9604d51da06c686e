package scim_test

import (
	"fmt"
	"net/url"
	"slices"
	"testing"
	"time"
)

func TestTheFiltersOfMicrosoftsTestsAndOfImports(t *testing.T) {
	s := start(t)
	add := func(userName, familyName, email string) string {
		const form = `{"userName": %s, "name": {"familyName": %q}, "emails": [{"type": "work", "value": %q}]}`
		return s.send("POST /Users", fmt.Sprintf(form, quote(userName), familyName, email)).Want(201).Get("id")
	}
	omar, olga := add("O'Mar", "Lee", "omar@example.com"), add("olga", "Lee", "olga@example.org")
	s.Clock.Advance(time.Hour)
	const oddName = `CORP\bo "a" eq 100%+].value`
	odd := add(oddName, "Park", "bo@example.net")
	s.setActive(olga, false)

	for filter, ids := range map[string][]string{
		`userName sw O`: {omar, olga}, `userName sw "mar"`: {}, `userName co "'M"`: {omar}, `userName co "name"`: {}, `userName co "%"`: {odd},
		`userName eq ` + quote(oddName): {odd}, `userName sw CORP\bo`: {odd}, `emails[type eq "work"].value co ".org"`: {olga},
		`name.FamilyName eq Lee and (emails.Value co example.net or emails.Value co example.org)`:                                    {olga},
		`userName eq "olga" or userName eq "o'mar" and active eq false`:                                                              {olga},
		`meta.Created gt 2026-06-15T05:30:00.8617979-07:00`:                                                                          {odd},
		`meta.lastModified gt "2026-06-15T12:00:00Z"`:                                                                                {olga, odd},
		`meta.lastModified lt "2026-06-15T13:00:00Z"`:                                                                                {omar},
		`(ActiVe eq true) and (meta.lastmodified ge "0001-01-03T00:00:00.0000000Z" and meta.lastModified le "2026-06-15T13:00:00Z")`: {omar, odd},
	} {
		s.find("Users", filter, ids...)
	}
	s.send("GET /Users?startIndex=2&count=1&filter=userName+sw+o", "").Want(200, "totalResults=2", "itemsPerPage=1", "@this.Resources.0.id="+olga)

	sales, lab := s.addGroup("Sales", omar), s.addGroup("Lab", olga)
	s.find("Groups", `displayName sw "sa" or members eq "`+olga+`"`, sales, lab)
	s.send("GET /Groups?filter="+url.QueryEscape(`members co "a"`), "").Want(400, "scimType=invalidFilter")
}

func TestACompanysOwnAttributeDoesNotHoldUpADeactivation(t *testing.T) {
	s := start(t)
	s.patch("/Users/"+s.addUser("ana"),
		`{"op": "Add", "path": "urn:ietf:params:scim:schemas:extension:Our_App:2.0:User:_badge", "value": "7"}`,
		`{"op": "Add", "path": "roles[primary eq \"True\"].value", "value": "Reader"}`,
		`{"op": "Replace", "path": "active", "value": "False"}`).Want(200, "active=false")
	s.calls("ana", 403)
}

func TestPagesHaveEveryoneOnceAfterDeletions(t *testing.T) {
	s := start(t)
	var ids []string
	for i := range 9 {
		ids = append(ids, s.addUser(fmt.Sprint("user", i)))
	}
	s.send("DELETE /Users/"+ids[0], "").Want(204)
	// A user's record takes its directory user with it.
	if _, err := s.Pool.Exec(t.Context(), "DELETE FROM users WHERE name IN ('user2', 'user6', 'user7')"); err != nil {
		t.Fatal(err)
	}
	want := []string{ids[1], ids[3], ids[4], ids[5], ids[8], s.addUser("new")}

	var listed []string
	for i := range want {
		page := s.send(fmt.Sprintf("GET /Users?startIndex=%d&count=1", i+1), "").Want(200, "totalResults=6", "itemsPerPage=1")
		listed = append(listed, page.Get("Resources.0.id"))
	}
	if !slices.Equal(slices.Sorted(slices.Values(listed)), slices.Sorted(slices.Values(want))) {
		t.Errorf("the pages have %v, want %v", listed, want)
	}
	s.Admin("DELETE", acme, "").Want(204)
	s.counts(0, "directory_users")
}

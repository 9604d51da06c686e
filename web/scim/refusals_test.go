package scim_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"

	"github.com/weir/weir/internal/testkit/webtest"
)

func TestOnlyASCIMKeyGetsInAndItGetsNowhereElse(t *testing.T) {
	s := start(t)
	admin := s.Put(acme+"/keys/admin", `{"access": ["admin", "gateway"]}`).Get("secret")
	routes := 0
	for _, route := range s.Handler.Routes() {
		if !strings.HasPrefix(route.Path, "/scim/") {
			continue
		}
		routes++
		path := strings.Replace(route.Path, ":id", "x", 1)
		for token, status := range map[string]int{"": 401, webtest.OperatorToken: 401, s.key + "x": 401, admin: 403, s.app: 403} {
			s.Call(token, route.Method, path, `{}`).Want(status)
		}
	}
	if routes != 17 {
		t.Errorf("there are %d routes", routes)
	}

	for _, request := range []string{
		"GET /admin/v1/tenants/acme/users", "GET /admin/v1/policy", "POST /v1/consume", "GET /v1/quota", "GET /v1/models", "POST /v1/chat/completions",
	} {
		method, path, _ := strings.Cut(request, " ")
		s.Call(s.key, method, path, `{}`).Want(403)
	}
	for body, field := range map[string]string{
		`{"access": ["scim", "admin"]}`: "access", `{"access": ["scim"], "user": "ana"}`: "user", `{"access": ["scim"], "team": "ml"}`: "team",
	} {
		s.Admin(http.MethodPut, acme+"/keys/more", body).Want(400, "error.field="+field)
	}
	s.Admin(http.MethodPatch, acme+"/keys/directory", `{"disabled": true}`).Want(200)
	s.send("GET /Users", "").Want(403)
}

func TestAnotherTenantsDirectoryIsOutOfReach(t *testing.T) {
	s := start(t)
	ana := s.addUser("ana")
	ml := s.addGroup("ML", ana)
	s.Put("/tenants/globex", `{}`)
	s.key = s.Put("/tenants/globex/keys/directory", `{"access": ["scim"]}`).Get("secret")

	for _, path := range []string{"/Users/" + ana, "/Groups/" + ml} {
		s.send("GET "+path, "").Want(404)
		s.send("PUT "+path, `{"userName": "x", "displayName": "x"}`).Want(404)
		s.patch(path, `{"op": "replace", "value": {"active": false}}`).Want(404)
		s.send("DELETE "+path, "").Want(404)
	}
	s.find("Users", `userName eq "ana"`)
	s.find("Groups", `members eq "`+ana+`"`)
	s.addUser("ana")
	own := s.addGroup("ML", ana, ml)
	s.patch("/Groups/"+own, `{"op": "add", "path": "members", "value": `+list(ana)+`}`).Want(400)
	s.send("GET /Groups/"+own, "").Want(200, "members=[]")
	s.has("users", "ana", "team=ML", "disabled=false")
}

func TestBadRequestsChangeNothing(t *testing.T) {
	s := start(t)
	ana := s.addUser("ana")
	user, group := "/Users/"+ana, "/Groups/"+s.addGroup("ML")
	const rename = `{"op": "replace", "path": "displayName", "value": "Renamed"}`

	for body, kind := range map[string]string{
		``: "invalidSyntax", `[]`: "invalidSyntax", `{"userName": "a"`: "invalidSyntax", `{"a":` + strings.Repeat("[", 100_000): "invalidSyntax",
		`{}`: "invalidValue", `{"userName": " "}`: "invalidValue", `{"userName": true}`: "invalidValue", `{"userName": "a\u0000"}`: "invalidValue",
		`{"userName": "` + strings.Repeat("a", 257) + `"}`: "invalidValue", `{"userName": "a", "active": "maybe"}`: "invalidValue",
		`{"userName": "a", "name": "A"}`: "invalidValue", "{\"userName\": \"a\", \"title\": \"\xff\"}": "invalidValue",
		`{"userName": "a", "emails": [` + strings.Repeat(`{"value": "a"},`, 20) + `{}]}`: "invalidValue",
	} {
		s.send("POST /Users", body).Want(400, "scimType="+kind)
	}
	s.send("POST /Users", `{"title": "`+strings.Repeat("a", 1<<20)+`"}`).Want(413)
	s.send("POST /Groups", `{"members": []}`).Want(400, "detail=displayName is required.")

	for operation, kind := range map[string]string{
		`{"op": "move", "path": "title", "value": "x"}`: "invalidSyntax", `{"op": "remove"}`: "noTarget", `{"op": "add", "path": "title"}`: "invalidValue",
		`{"op": "add", "value": "x"}`: "invalidValue", `{"op": "remove", "path": "members[value ne \"x\"]"}`: "invalidPath",
		`{"op": "remove", "path": "members[value eq \"a\" and value eq \"b\"]"}`: "invalidPath",
	} {
		s.patch(user, rename, operation).Want(400, "scimType="+kind)
		s.patch(group, rename, operation).Want(400, "scimType="+kind)
	}
	s.patch(user).Want(400, "scimType=invalidSyntax")
	s.patch(user, rename, `{"op": "remove", "path": "userName"}`).Want(400)
	s.patch(group, `{"op": "remove", "path": "members[display eq \"ana\"]"}`).Want(400, "scimType=invalidPath")
	s.patch(group, rename, `{"op": "add", "path": "members", "value": `+list(ana, "nobody")+`}`).Want(400, "scimType=invalidValue")
	s.patch(group, `{"op": "replace", "path": "members", "value": [{"display": "ana"}]}`).Want(400)

	// None of these may read as no filter, which would match everyone.
	for _, filter := range []string{
		`userName`, `userName eq`, `userName ne "a"`, `userName ew "a"`, `userName pr`, `userName gt "a"`, `meta.created gt "May"`, `active co "t"`,
		`userName eq "a" or title eq "b"`, `emails[value eq "a" or value eq "b"]`, `userName eq "a" "b"`, "userName eq \"\xff\"", strings.Repeat("(", 2000),
		`userName eq "a" and `, `userName eq "a`, `title eq "a"`,
		`not (userName eq "a")`, `userName eq "\u0000"`, `userName eq "\x"`, `emails[primary eq true].value eq "a"`, " ", `userName eq "` + strings.Repeat("a", 2048) + `"`,
	} {
		s.send("GET /Users?filter="+url.QueryEscape(filter), "").Want(400, "scimType=invalidFilter")
	}
	s.send("GET /Users?filter=userName+eq+%22a;b%22", "").Want(400, "scimType=invalidFilter")
	s.send("GET /Users?count=many", "").Want(400)

	s.send("GET "+user, "").Want(200, "displayName=")
	s.send("GET "+group, "").Want(200, "displayName=ML", "members=[]")
	s.counts(1, "users")

	for _, path := range []string{"/scim/v2/Bulk", "/scim/Users"} {
		answer := httptest.NewRecorder()
		s.Handler.ServeHTTP(answer, httptest.NewRequest(http.MethodPost, path, nil))
		if answer.Code != http.StatusNotFound || answer.Header().Get("Content-Type") != "application/scim+json" {
			t.Errorf("%s answered %d %s", path, answer.Code, answer.Body)
		}
	}
}

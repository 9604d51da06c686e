package scim_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

// The requests in this file have the forms of Microsoft's tutorial on SCIM endpoints, and of its list of known issues.

const entraUser = `{
	"schemas": ["urn:ietf:params:scim:schemas:core:2.0:User", "` + enterprise + `"],
	"externalId": "kim", "userName": "K123@corp.example.com", "active": true, "meta": {"resourceType": "User"},
	"emails": [{"primary": true, "type": "work", "value": "Kim@example.com"}],
	"name": {"formatted": "Kim Lee", "familyName": "Lee", "givenName": "Kim"}, "roles": [], "title": null,
	"phoneNumbers": [{"type": "work", "value": "5550100"}], "addresses": [{"type": "work", "postalCode": "00000"}],
	"` + enterprise + `": {"department": "Research", "employeeNumber": 123}}`

func TestEntraTakesAUserFromJoiningToDeletion(t *testing.T) {
	s := start(t)
	const kim = "k123@corp.example.com"
	s.send("GET /Users?aadOptscim062020&filter=userName+eq+%2200aa00aa-bb11-cc22-dd33-44ee44ee44ee%22", "").Want(200, "totalResults=0")
	s.send("GET /Users/5171a35d82074e068ce2", "").Want(404, "status=404", "schemas.0=urn:ietf:params:scim:api:messages:2.0:Error")

	boss := s.addUser("boss")
	id := s.send("POST /Users", entraUser).
		Want(201, "emails.0.value=Kim@example.com", inEnterprise+"employeeNumber=123", "schemas.1="+enterprise, "phoneNumbers=").Get("id")
	user := "/Users/" + id
	for _, filter := range []string{
		`userName eq "k123@CORP.example.com"`, `externalId eq "kim"`, `externalId eq kim`, `emails[type eq "work"].value eq "kim@example.com"`,
		`emails[type eq "work" and value eq "kim@example.com"]`, `emails.value eq "kim@example.com"`, enterprise + `:employeeNumber eq "123"`,
		`USERNAME EQ "\u004b123@corp.example.com" AND active eq true`,
	} {
		s.find("Users", filter, id)
	}
	for _, filter := range []string{`externalId eq "KIM"`, `externalId eq ""`, `emails[type eq "home"].value eq "kim@example.com"`, `externalId eq "kim" and userName eq "boss"`} {
		s.find("Users", filter)
	}

	s.patch(user,
		`{"op": "Replace", "path": "emails[type eq \"work\"].value", "value": "kim.park@example.com"}`,
		`{"op": "Add", "path": "emails[type eq \"other\"].Value", "value": "kp@example.com"}`,
		`{"op": "Replace", "path": "name.familyName", "value": "Park"}`,
		`{"op": "Add", "path": "nickName", "value": "Kimmy"}`,
		`{"op": "Replace", "path": "addresses[type eq \"work\"].postalCode", "value": "11111"}`,
		`{"op": "Add", "path": "urn:ietf:params:scim:schemas:extension:Custom:2.0:User:title", "value": "Ignored"}`,
		`{"op": "Remove", "path": "`+enterprise+`:department"}`,
		`{"op": "Add", "path": "`+enterprise+`:manager", "value": "`+boss+`"}`,
	).Want(200, "emails.#=2", "emails.0.primary=true", "emails.1.type=other", "name.familyName=Park", "name.givenName=Kim", "title=",
		inEnterprise+"department=", inEnterprise+"manager.value="+boss)
	s.has("users", kim, "email=kim.park@example.com")
	s.send("GET /Users?attributes=id&filter="+url.QueryEscape(`id eq "`+id+`" and manager eq "`+boss+`"`), "").
		Want(200, "@this.Resources.0.id="+id, "@this.Resources.0.userName=")
	s.patch(user, `{"op": "Add", "path": "manager", "value": [{"$ref": null, "value": "another"}]}`).Want(200, inEnterprise+"manager.value=another")

	// These are its forms with the flag aadOptscim062020.
	s.patch(user, `{"op": "remove", "path": "emails[type eq \"other\"]"}`,
		`{"op": "replace", "value": {"displayName": "KP", "name.givenName": "Kay", "`+enterprise+`:employeeNumber": "9"}}`).
		Want(200, "emails.#=1", "displayName=KP", "name.givenName=Kay", "name.familyName=Park", inEnterprise+"employeeNumber=9")

	s.patch(user, `{"op": "Replace", "path": "userName", "value": "kpark@corp.example.com"}`).Want(200, "id="+id)
	s.find("Users", `userName eq "`+kim+`"`)
	s.patch(user, `{"op": "Replace", "path": "userName", "value": "Boss"}`).Want(409, "scimType=uniqueness")

	for _, values := range [][2]string{{`"False"`, `"True"`}, {`false`, `true`}} {
		s.patch(user, `{"op": "Replace", "path": "active", "value": `+values[0]+`}`).Want(200, "active=false")
		s.find("Users", `userName eq "kpark@corp.example.com"`, id)
		s.calls(kim, 403)
		s.patch(user, `{"op": "Replace", "path": "active", "value": `+values[1]+`}`).Want(200, "active=true")
		s.calls(kim, 200)
	}

	s.addGroup("Research", id)
	s.send("DELETE "+user, "").Want(204)
	s.send("DELETE "+user, "").Want(404)
	s.find("Users", `externalId eq "kim"`)
	s.has("users", kim, "disabled=true", "team=")
	s.calls(kim, 403)
	s.counts(0, "directory_addresses")

	s.send("POST /Users", entraUser).Want(201)
	s.calls(kim, 200)
}

func TestEntraKeepsAGroup(t *testing.T) {
	s := start(t)
	ana, bob, cem := s.addUser("ana"), s.addUser("bob"), s.addUser("cem")
	id := s.send("POST /Groups", `{
		"schemas": ["urn:ietf:params:scim:schemas:core:2.0:Group", "http://schemas.microsoft.com/2006/11/ResourceManagement/ADSCIM/2.0/Group"],
		"externalId": "8aa1a0c0", "displayName": "Sales", "meta": {"resourceType": "Group"}}`).Want(201, "members=[]").Get("id")
	group := "/Groups/" + id

	s.patch(group, `{"op": "Add", "path": "members", "value": [{"$ref": null, "value": "`+ana+`"}]}`, `{"op": "Add", "path": "members", "value": `+list(bob, cem, ana)+`}`).Want(204)
	s.send("GET "+group+"?excludedAttributes=members", "").Want(200, "externalId=8aa1a0c0", "members=")
	s.send("GET /Groups?excludedAttributes=members&filter=displayName+eq+%22Sales%22", "").Want(200, "@this.Resources.0.id="+id, "@this.Resources.0.members=")
	s.find("Groups", `externalId eq "8aa1a0c0"`, id)
	s.find("Groups", `id eq "`+id+`" and members eq "`+ana+`"`, id)
	s.patch(group, `{"op": "Replace", "path": "displayName", "value": "Revenue"}`).Want(204)

	s.patch(group, `{"op": "Remove", "path": "members", "value": [{"$ref": null, "value": "`+ana+`"}]}`).Want(204)
	s.find("Groups", `id eq "`+id+`" and members[value eq "`+ana+`"]`)
	for _, nobody := range []string{`[]`, `null`, list(ana), list("u1091")} {
		s.patch(group, `{"op": "Remove", "path": "members", "value": `+nobody+`}`).Want(204)
	}
	s.send("GET "+group, "").Want(200, "displayName=Revenue", "externalId=8aa1a0c0", "members.#=2")
	s.has("users", "ana", "team=")
	s.has("users", "bob", "team=Sales")

	s.patch(group, `{"op": "remove", "path": "members"}`, `{"op": "add", "value": {"members": `+list(ana)+`}}`).Want(204)
	s.send("GET "+group, "").Want(200, "members.#=1", "members.0.value="+ana)
	s.send("DELETE "+group, "").Want(204)
	s.lacks("teams", "Sales")
}

func TestDiscovery(t *testing.T) {
	s := start(t)
	s.send("GET /ServiceProviderConfig", "").Want(200, "patch.supported=true", "filter.maxResults=1000", "bulk.supported=false", "bulk.maxOperations=0")
	s.send("GET /ResourceTypes", "").Want(200, `@this.Resources.#.endpoint=["/Users","/Groups"]`)
	s.send("GET /ResourceTypes/User", "").Want(200, "schemaExtensions.0.schema="+enterprise, "meta.resourceType=ResourceType")
	s.send("GET /Schemas", "").Want(200, "totalResults=3", "schemas.0=urn:ietf:params:scim:api:messages:2.0:ListResponse")
	s.send("GET /Schemas/"+enterprise, "").Want(200, "attributes.0.name=employeeNumber", "attributes.0.mutability=readWrite")
	s.send("GET /Schemas/none", "").Want(404)
}

func TestAPathMayEndInASlash(t *testing.T) {
	s := start(t)
	s.addUser("ana")

	// The OpenAPI document has only the usual spelling, so this request goes round the check against it.
	request := httptest.NewRequest(http.MethodGet, "/scim/v2/Users/", nil)
	request.Header.Set("Authorization", "Bearer "+s.key)
	answer := httptest.NewRecorder()
	s.Handler.ServeHTTP(answer, request)
	if answer.Code != http.StatusOK || !strings.Contains(answer.Body.String(), `"totalResults":1`) {
		t.Errorf("the list answered %d: %s", answer.Code, answer.Body)
	}
}

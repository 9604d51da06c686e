package scim

import (
	"net/http"

	"github.com/google/uuid"

	"github.com/weir/weir/internal/people/directory"
	"github.com/weir/weir/internal/platform/lists"
)

const (
	userSchema       = "urn:ietf:params:scim:schemas:core:2.0:User"
	enterpriseSchema = "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User"
)

func (s *server) userRoutes() {
	s.route("GET /Users", 0, s.listUsers)
	s.route("POST /Users", maxUserBytes, s.addUser)
	s.route("GET /Users/:id", 0, s.getUser)
	s.route("PUT /Users/:id", maxUserBytes, s.replaceUser)
	s.route("PATCH /Users/:id", maxUserBytes, s.patchUser)
	s.route("DELETE /Users/:id", 0, s.deleteUser)
}

type userBody struct {
	Schemas []string  `json:"schemas"`
	ID      uuid.UUID `json:"id"`
	directory.Profile
	Groups []reference `json:"groups"`
	Meta   meta        `json:"meta"`
}

func (r *request) userBodyOf(user directory.User) userBody {
	body := userBody{
		Schemas: []string{userSchema}, ID: user.ID, Profile: user.Profile,
		Meta: r.metaOf("User", user.ID, user.Created, user.Modified),
		Groups: lists.Map(user.Groups, func(group directory.Membership) reference {
			return reference{Value: group.ID, Display: group.DisplayName}
		}),
	}
	if user.Profile.Enterprise != (directory.Enterprise{}) {
		body.Schemas = append(body.Schemas, enterpriseSchema)
	}
	return body
}

func (r *request) replyWithUser(status int, user directory.User, err error) error {
	if err != nil {
		return err
	}
	body := r.userBodyOf(user)
	return r.replyWith(status, body, body.Meta.Location)
}

func (s *server) listUsers(r *request) error {
	query, err := r.query(directory.ByUserName, directory.ByExternalID, directory.ByID, directory.ByEmail,
		directory.ByDisplayName, directory.ByActive, directory.ByManager, directory.ByEmployee,
		directory.ByGivenName, directory.ByFamilyName)
	if err != nil {
		return err
	}
	page, err := s.Directory.Users(r.ctx, r.tenant.ID, query)
	if err != nil {
		return err
	}
	resources := lists.Map(page.Items, func(user directory.User) trimmed { return r.trim(r.userBodyOf(user)) })
	return r.reply(http.StatusOK, listOf(resources, query.Skip, page.Total))
}

func (s *server) getUser(r *request) error {
	user, err := s.Directory.User(r.ctx, r.tenant.ID, r.id())
	return r.replyWithUser(http.StatusOK, user, err)
}

func (s *server) addUser(r *request) error {
	profile := directory.Profile{Active: true}
	if err := applyToUser(&profile, operationsOf(replace, r.body)); err != nil {
		return err
	}
	user, err := s.Directory.AddUser(r.ctx, r.tenant, profile)
	return r.replyWithUser(http.StatusCreated, user, err)
}

func (s *server) replaceUser(r *request) error {
	operations := operationsOf(replace, r.body)
	user, err := s.Directory.ChangeUser(r.ctx, r.tenant, r.id(), func(profile *directory.Profile) error {
		*profile = directory.Profile{Active: profile.Active}
		return applyToUser(profile, operations)
	})
	return r.replyWithUser(http.StatusOK, user, err)
}

func (s *server) patchUser(r *request) error {
	operations, err := operationsOfPatch(r.body)
	if err != nil {
		return err
	}
	user, err := s.Directory.ChangeUser(r.ctx, r.tenant, r.id(), func(profile *directory.Profile) error {
		return applyToUser(profile, operations)
	})
	return r.replyWithUser(http.StatusOK, user, err)
}

func (s *server) deleteUser(r *request) error {
	if err := s.Directory.DeleteUser(r.ctx, r.tenant, r.id()); err != nil {
		return err
	}
	return r.echo.NoContent(http.StatusNoContent)
}

paths:
  /scim/v2/Users:
    get:
      tags: [Directory]
      operationId: scimListUsers
      summary: List the users that the directory has sent
      description: |-
        A filter may compare `userName`, `externalId`, `id`, `displayName`, `active`, `employeeNumber`, `manager`,
        `name.givenName`, `name.familyName`, `emails.value` and `emails[type eq "work"].value`.
      parameters:
        - {$ref: "#/components/parameters/SCIMFilter"}
        - {$ref: "#/components/parameters/SCIMStartIndex"}
        - {$ref: "#/components/parameters/SCIMCount"}
        - {$ref: "#/components/parameters/SCIMAttributes"}
        - {$ref: "#/components/parameters/SCIMExcludedAttributes"}
      responses:
        "200":
          description: A page, in the order in which they were added. It includes inactive users.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMUserList"}}}
        default: {$ref: "#/components/responses/SCIMError"}
    post:
      tags: [Directory]
      operationId: scimAddUser
      summary: Add a user
      description: |-
        Takes over the user who has this `userName` or email in Weir, or makes one. A `userName` that the directory has
        sent before, in any letter case, is a 409.
      requestBody:
        required: true
        content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMUser"}}}
      responses:
        "201":
          description: The user.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMUser"}}}
        default: {$ref: "#/components/responses/SCIMError"}
  /scim/v2/Users/{id}:
    parameters: [{$ref: "#/components/parameters/SCIMID"}]
    get:
      tags: [Directory]
      operationId: scimGetUser
      summary: Read a user
      parameters:
        - {$ref: "#/components/parameters/SCIMAttributes"}
        - {$ref: "#/components/parameters/SCIMExcludedAttributes"}
      responses:
        "200":
          description: The user.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMUser"}}}
        default: {$ref: "#/components/responses/SCIMError"}
    put:
      tags: [Directory]
      operationId: scimReplaceUser
      summary: Replace a user
      description: |-
        What is left out is cleared, except `active`. An inactive user is offboarded, even a tenant's only admin.
        Reactivating enables the user, unless an admin had disabled them.
      requestBody:
        required: true
        content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMUser"}}}
      responses:
        "200":
          description: The user.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMUser"}}}
        default: {$ref: "#/components/responses/SCIMError"}
    patch:
      tags: [Directory]
      operationId: scimPatchUser
      summary: Change a user
      description: |-
        All the operations take effect, or none. An inactive user is offboarded.
      requestBody:
        required: true
        content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMPatch"}}}
      responses:
        "200":
          description: The user.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMUser"}}}
        default: {$ref: "#/components/responses/SCIMError"}
    delete:
      tags: [Directory]
      operationId: scimDeleteUser
      summary: Offboard a user, and forget their profile
      responses:
        "204":
          description: They are offboarded. Their user in Weir stays, and is disabled.
        default: {$ref: "#/components/responses/SCIMError"}
  /scim/v2/Groups:
    get:
      tags: [Directory]
      operationId: scimListGroups
      summary: List the groups that the directory has sent
      description: |-
        A filter may compare `displayName`, `externalId`, `id` and `members`.
      parameters:
        - {$ref: "#/components/parameters/SCIMFilter"}
        - {$ref: "#/components/parameters/SCIMStartIndex"}
        - {$ref: "#/components/parameters/SCIMCount"}
        - {$ref: "#/components/parameters/SCIMAttributes"}
        - {$ref: "#/components/parameters/SCIMExcludedAttributes"}
      responses:
        "200":
          description: A page, in the order in which they were added.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMGroupList"}}}
        default: {$ref: "#/components/responses/SCIMError"}
    post:
      tags: [Directory]
      operationId: scimAddGroup
      summary: Add a group
      description: |-
        Takes over the team with this name or display name, or makes one. A `displayName` that another group has, in any
        letter case, is a 409.
      requestBody:
        required: true
        content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMGroup"}}}
      responses:
        "201":
          description: The group.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMGroup"}}}
        default: {$ref: "#/components/responses/SCIMError"}
  /scim/v2/Groups/{id}:
    parameters: [{$ref: "#/components/parameters/SCIMID"}]
    get:
      tags: [Directory]
      operationId: scimGetGroup
      summary: Read a group
      parameters:
        - {$ref: "#/components/parameters/SCIMAttributes"}
        - {$ref: "#/components/parameters/SCIMExcludedAttributes"}
      responses:
        "200":
          description: The group.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMGroup"}}}
        default: {$ref: "#/components/responses/SCIMError"}
    put:
      tags: [Directory]
      operationId: scimReplaceGroup
      summary: Replace a group
      description: |-
        Without `members`, the members stay. In a whole list of members, an id that nothing has is passed over.
      requestBody:
        required: true
        content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMGroup"}}}
      responses:
        "200":
          description: The group.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMGroup"}}}
        default: {$ref: "#/components/responses/SCIMError"}
    patch:
      tags: [Directory]
      operationId: scimPatchGroup
      summary: Change a group
      description: |-
        All the operations take effect, or none. Removing `members` with a value removes those that it lists, and with no
        value removes all. Adding an id that nothing has is a 400.
      requestBody:
        required: true
        content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMPatch"}}}
      responses:
        "204":
          description: It is changed.
        default: {$ref: "#/components/responses/SCIMError"}
    delete:
      tags: [Directory]
      operationId: scimDeleteGroup
      summary: Delete a group
      description: |-
        The team goes too only if it was made for the group, has no settings, limits or calls, and nothing uses it.
      responses:
        "204":
          description: Its members have left its team.
        default: {$ref: "#/components/responses/SCIMError"}
  /scim/v2/ServiceProviderConfig:
    get:
      tags: [Directory]
      operationId: scimGetFeatures
      summary: Read which features of SCIM there are
      responses:
        "200":
          description: Weir has PATCH and filters, and no bulk requests, sorting or ETags.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMResource"}}}
        default: {$ref: "#/components/responses/SCIMError"}
  /scim/v2/ResourceTypes:
    get:
      tags: [Directory]
      operationId: scimListResourceTypes
      summary: List the resource types
      responses:
        "200":
          description: All of them.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMList"}}}
        default: {$ref: "#/components/responses/SCIMError"}
  /scim/v2/ResourceTypes/{id}:
    parameters: [{$ref: "#/components/parameters/SCIMID"}]
    get:
      tags: [Directory]
      operationId: scimGetResourceType
      summary: Read a resource type
      responses:
        "200":
          description: The resource type.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMResource"}}}
        default: {$ref: "#/components/responses/SCIMError"}
  /scim/v2/Schemas:
    get:
      tags: [Directory]
      operationId: scimListSchemas
      summary: List the schemas
      responses:
        "200":
          description: All of them.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMList"}}}
        default: {$ref: "#/components/responses/SCIMError"}
  /scim/v2/Schemas/{id}:
    parameters: [{$ref: "#/components/parameters/SCIMID"}]
    get:
      tags: [Directory]
      operationId: scimGetSchema
      summary: Read a schema
      responses:
        "200":
          description: The schema.
          content: {application/scim+json: {schema: {$ref: "#/components/schemas/SCIMResource"}}}
        default: {$ref: "#/components/responses/SCIMError"}
  /admin/v1/tenants/{tenant}/directory:
    parameters: [{$ref: "#/components/parameters/Tenant"}]
    get:
      tags: [Tenant policy]
      operationId: getDirectory
      summary: Sum up the directory
      security: [{operatorToken: []}, {key: []}]
      responses:
        "200":
          description: Its base URL, keys and counts.
          content: {application/json: {schema: {$ref: "#/components/schemas/DirectoryStatus"}}}
        default: {$ref: "#/components/responses/Error"}
  /admin/v1/tenants/{tenant}/directory/users:
    parameters: [{$ref: "#/components/parameters/Tenant"}]
    get:
      tags: [Tenant policy]
      operationId: listDirectoryUsers
      summary: List the users whom the directory manages, by name
      security: [{operatorToken: []}, {key: []}]
      parameters: [{$ref: "#/components/parameters/Cursor"}, {$ref: "#/components/parameters/PageSize"}]
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/ManagedUser"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
  /admin/v1/tenants/{tenant}/directory/teams:
    parameters: [{$ref: "#/components/parameters/Tenant"}]
    get:
      tags: [Tenant policy]
      operationId: listDirectoryTeams
      summary: List the teams that are groups of the directory, by name
      security: [{operatorToken: []}, {key: []}]
      parameters: [{$ref: "#/components/parameters/Cursor"}, {$ref: "#/components/parameters/PageSize"}]
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [items, next]
                properties:
                  items: {type: array, items: {$ref: "#/components/schemas/ManagedTeam"}}
                  next: {$ref: "#/components/schemas/Next"}
        default: {$ref: "#/components/responses/Error"}
components:
  parameters:
    SCIMID: {name: id, in: path, required: true, schema: {type: string}}
    SCIMFilter:
      name: filter
      in: query
      description: |-
        Comparisons joined by `and` and `or`, with parentheses. Text takes `eq`, `co` and `sw`, and only `externalId` is
        compared in its exact letter case. `active` and `members` take `eq`. `meta.created` and `meta.lastModified` take
        `gt`, `ge`, `lt` and `le`.
      schema: {type: string, maxLength: 2048}
    SCIMStartIndex: {name: startIndex, in: query, description: The first is 1., schema: {type: integer, default: 1}}
    SCIMCount: {name: count, in: query, description: "More than 1,000 counts as 1,000.", schema: {type: integer, default: 100}}
    SCIMAttributes:
      name: attributes
      in: query
      description: The only attributes to answer with. Naming a part of one gives all of it.
      schema: {type: string}
    SCIMExcludedAttributes:
      name: excludedAttributes
      in: query
      description: Whole attributes to leave out, such as `members`.
      schema: {type: string}
  responses:
    SCIMError:
      description: A failure, in SCIM's form.
      content:
        application/scim+json:
          schema:
            type: object
            required: [schemas, status, detail]
            additionalProperties: false
            properties:
              schemas: &schemas {type: array, items: {type: string}}
              status: {type: string}
              scimType: {type: string, enum: [invalidFilter, invalidPath, invalidSyntax, invalidValue, noTarget, uniqueness]}
              detail: {type: string}
  schemas:
    SCIMResource:
      type: object
      required: [schemas]
      properties:
        schemas: *schemas
        id: {type: string, description: Weir chooses it. A rename does not change it.}
        meta:
          type: object
          required: [resourceType, location]
          properties:
            resourceType: {type: string}
            location: {type: string}
            created: {$ref: "#/components/schemas/Time"}
            lastModified: {$ref: "#/components/schemas/Time"}
    SCIMUser:
      description: Any other attribute, such as `password` or `phoneNumbers`, is accepted and not kept.
      allOf:
        - {$ref: "#/components/schemas/SCIMResource"}
        - type: object
          properties:
            userName: {type: string, maxLength: 256, description: Required on input.}
            externalId: &text {type: string, maxLength: 1024}
            active: {type: boolean, default: true, description: 'On input it may also be "True" or "False".'}
            displayName: *text
            title: *text
            name:
              type: object
              properties: {formatted: *text, givenName: *text, middleName: *text, familyName: *text}
            emails:
              type: array
              maxItems: 20
              description: The user's email in Weir is the primary one, or else the one for work, or else the first.
              items:
                type: object
                properties: {value: {type: string, maxLength: 256}, type: {type: string, maxLength: 256}, primary: {type: boolean}}
            groups:
              type: array
              description: Ignored on input.
              items: {type: object, properties: {value: {type: string}, display: {type: string}}}
            "urn:ietf:params:scim:schemas:extension:enterprise:2.0:User":
              type: object
              properties:
                employeeNumber: *text
                costCenter: *text
                organization: *text
                division: *text
                department: *text
                manager: {type: object, properties: {value: *text}}
    SCIMGroup:
      allOf:
        - {$ref: "#/components/schemas/SCIMResource"}
        - type: object
          properties:
            displayName: {type: string, maxLength: 1024, description: Required on input.}
            externalId: *text
            members:
              type: array
              items:
                type: object
                required: [value]
                properties:
                  value: {type: string, description: The id of a user or a group.}
                  type: {type: string, enum: [User, Group]}
    SCIMPatch:
      type: object
      required: [Operations]
      properties:
        schemas: *schemas
        Operations:
          type: array
          minItems: 1
          maxItems: 10000
          items:
            type: object
            required: [op]
            properties:
              op: {type: string, description: "`add`, `replace` or `remove`, in any letter case."}
              path: {type: string, description: "Without one, each key of the value is a path."}
              value: {}
    SCIMList:
      type: object
      required: [schemas, totalResults, startIndex, itemsPerPage, Resources]
      properties:
        schemas: *schemas
        totalResults: {type: integer}
        startIndex: {type: integer}
        itemsPerPage: {type: integer}
        Resources: {type: array, items: {$ref: "#/components/schemas/SCIMResource"}}
    SCIMUserList:
      allOf:
        - {$ref: "#/components/schemas/SCIMList"}
        - {type: object, properties: {Resources: {type: array, items: {$ref: "#/components/schemas/SCIMUser"}}}}
    SCIMGroupList:
      allOf:
        - {$ref: "#/components/schemas/SCIMList"}
        - {type: object, properties: {Resources: {type: array, items: {$ref: "#/components/schemas/SCIMGroup"}}}}
    DirectoryStatus:
      type: object
      required: [base_url, keys, users, inactive_users, groups]
      additionalProperties: false
      properties:
        base_url: {type: string, description: What to give the directory.}
        keys: {type: array, items: {type: string}, description: The names of the keys with scim access.}
        users: {type: integer, description: It includes the inactive ones.}
        inactive_users: {type: integer}
        groups: {type: integer}
    ManagedUser:
      type: object
      required: [name, user_name, active, groups]
      additionalProperties: false
      properties:
        name: {type: string, description: The name of their user.}
        user_name: {type: string, description: What the directory calls them now.}
        active: {type: boolean}
        groups: {type: array, items: {type: string}, description: The teams of their groups.}
    ManagedTeam:
      type: object
      required: [name, group, members]
      additionalProperties: false
      properties:
        name: {type: string, description: The name of the team.}
        group: {type: string, description: What the directory calls it now.}
        members: {type: integer, description: The users in the group.}

package policy

import (
	"crypto/rand"
	"crypto/sha256"
	"strconv"
	"strings"
)

const secretPrefix = "weir_"

// Access is what a key may call.
type Access string

const (
	AccessGateway Access = "gateway"
	AccessEnforce Access = "enforce"
	AccessAdmin   Access = "admin"
)

// Priority says who goes first when there is little room.
type Priority string

const (
	PriorityInteractive Priority = "interactive"
	PriorityBatch       Priority = "batch"
)

// SecretHash is all that is stored of a key's secret. The secret has 130 random bits, so a fast hash is enough.
type SecretHash [sha256.Size]byte

func HashSecret(secret string) SecretHash { return sha256.Sum256([]byte(secret)) }

// NewSecret names the tenant in the secret, so that a node knows whose rules to look in.
func NewSecret(tenantID int64) string {
	return secretPrefix + strconv.FormatInt(tenantID, 36) + "_" + strings.ToLower(rand.Text())
}

// TenantOfSecret returns the tenant that a secret claims to be of.
func TenantOfSecret(secret string) (int64, bool) {
	rest, prefixed := strings.CutPrefix(secret, secretPrefix)
	encoded, _, _ := strings.Cut(rest, "_")
	id, err := strconv.ParseInt(encoded, 36, 64)
	return id, prefixed && err == nil && id > 0
}

// Package seal encrypts the secrets that Weir must be able to read back, so that a copy of the database holds none.
package seal

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
)

// ErrOtherSecret is what opening gives after WEIR_SECRET has changed.
var ErrOtherSecret = errors.New("it was saved under another WEIR_SECRET")

// Box is safe for concurrent use.
type Box struct{ aead cipher.AEAD }

// New derives its key from the installation's secret.
func New(secret string) Box {
	// None of these can fail with a key of this length.
	key, _ := hkdf.Key(sha256.New, []byte(secret), nil, "weir stored secrets", 32)
	block, _ := aes.NewCipher(key)
	aead, _ := cipher.NewGCMWithRandomNonce(block)
	return Box{aead}
}

func (b Box) Seal(text string) []byte { return b.aead.Seal(nil, nil, []byte(text), nil) }

func (b Box) Open(sealed []byte) (string, error) {
	text, err := b.aead.Open(nil, nil, sealed, nil)
	if err != nil {
		return "", ErrOtherSecret
	}
	return string(text), nil
}

// Package static embeds the console's style sheet, scripts and icon.
package static

import (
	"crypto/sha256"
	"embed"
	"encoding/hex"
	"io/fs"
	"net/http"
	"path"
	"sync"
)

// Prefix starts the path of every asset.
const Prefix = "/static/"

//go:embed assets
var files embed.FS

var versions = sync.OnceValue(func() map[string]string {
	// Reading an embedded folder cannot fail.
	entries, _ := fs.ReadDir(files, "assets")
	byName := make(map[string]string, len(entries))
	for _, entry := range entries {
		content, _ := files.ReadFile("assets/" + entry.Name())
		sum := sha256.Sum256(content)
		byName[entry.Name()] = hex.EncodeToString(sum[:6])
	}
	return byName
})

// Has reports whether the asset was there at build time. htmx is not, after a plain go install.
func Has(name string) bool { return versions()[name] != "" }

// URL changes whenever the asset does, so browsers may keep it for good.
func URL(name string) string { return Prefix + name + "?v=" + versions()[name] }

// Serve answers a request for a URL.
func Serve(w http.ResponseWriter, r *http.Request) {
	name := path.Base(r.URL.Path)
	if !Has(name) {
		http.NotFound(w, r)
		return
	}
	// During an upgrade, a page from a newer node can ask this one for a version that it lacks.
	caching := "no-cache"
	if r.URL.Query().Get("v") == versions()[name] {
		caching = "public, max-age=31536000, immutable"
	}
	w.Header().Set("Cache-Control", caching)
	http.ServeFileFS(w, r, files, "assets/"+name)
}

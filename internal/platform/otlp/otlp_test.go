package otlp_test

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	resourcepb "go.opentelemetry.io/proto/otlp/resource/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"

	"github.com/weir/weir/internal/platform/otlp"
	"github.com/weir/weir/internal/testkit/otlptest"
)

// read takes variables with spaces between them. One that does not start with OTEL_ is the exporter's.
func read(variables string) (*otlp.Settings, error) {
	values := map[string]string{}
	for variable := range strings.FieldsSeq(variables) {
		if !strings.HasPrefix(variable, "OTEL_") {
			variable = "OTEL_EXPORTER_OTLP_" + variable
		}
		name, value, _ := strings.Cut(variable, "=")
		values[name] = value
	}
	return otlp.ReadSettings(func(name string) string { return values[name] })
}

const local = "ENDPOINT=http://127.0.0.1:4318 "

func TestTheStandardVariablesNameTheCollector(t *testing.T) {
	for variables, want := range map[string]string{
		"":                                    "",
		"OTEL_TRACES_EXPORTER=otlp":           "",
		local:                                 "http://127.0.0.1:4318/v1/traces",
		"ENDPOINT=https://example.com/otlp/":  "https://example.com/otlp/v1/traces",
		local + "TRACES_ENDPOINT=http://a/in": "http://a/in",
		local + "OTEL_SDK_DISABLED=TRUE":      "",
		local + "OTEL_TRACES_EXPORTER=none":   "",
		local + "PROTOCOL=grpc TRACES_PROTOCOL=http/protobuf OTEL_TRACES_EXPORTER=console,otlp": "http://127.0.0.1:4318/v1/traces",
	} {
		settings, err := read(variables)
		if err != nil || (settings == nil) != (want == "") || settings != nil && settings.URL != want {
			t.Errorf("%q gives %+v, %v; want %q", variables, settings, err, want)
		}
	}
}

func TestABadVariableIsNamedAndNoKeyIsQuoted(t *testing.T) {
	for _, bad := range []string{
		"ENDPOINT=hunter2:4318", "TRACES_ENDPOINT=ftp://a:hunter2@b", "HEADERS=hunter2", "HEADERS=key=hunter2%0A", "HEADERS=key=hunter2%",
		"COMPRESSION=zstd", "TIMEOUT=10s", "CERTIFICATE=absent.pem", "CERTIFICATE=otlp.go", "CLIENT_KEY=otlp.go",
		"PROTOCOL=grpc", "OTEL_TRACES_EXPORTER=zipkin",
	} {
		name, _, _ := strings.Cut(bad, "=")
		_, err := read(local + bad)
		isUnsupported := name == "PROTOCOL" || name == "OTEL_TRACES_EXPORTER"
		if err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "hunter2") || errors.Is(err, otlp.ErrUnsupported) != isUnsupported {
			t.Errorf("%s gives %v", bad, err)
		}
	}
}

func upload(t *testing.T, variables string) error {
	t.Helper()
	settings, err := read(variables)
	if err != nil {
		t.Fatal(err)
	}
	return otlp.NewClient(*settings).UploadTraces(t.Context(), []*tracepb.ResourceSpans{{
		Resource: &resourcepb.Resource{}, ScopeSpans: []*tracepb.ScopeSpans{{Spans: []*tracepb.Span{{Name: "chat"}}}},
	}})
}

func TestSpansGoOverMutualTLSWithHeadersAndGzip(t *testing.T) {
	collector := otlptest.New(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Content-Encoding") != "gzip" || !strings.HasPrefix(r.UserAgent(), "Weir-OTLP") {
			t.Errorf("the headers are %v", r.Header)
		}
		collector.ServeHTTP(w, r)
	}))
	server.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
	server.StartTLS()
	defer server.Close()

	key, err := x509.MarshalPKCS8PrivateKey(server.TLS.Certificates[0].PrivateKey)
	both := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := filepath.Join(t.TempDir(), "both.pem")
	err = errors.Join(err, os.WriteFile(file, both, 0o600))
	err = errors.Join(err, upload(t, "ENDPOINT="+server.URL+" COMPRESSION=GZIP PROTOCOL=HTTP/protobuf HEADERS=a=b,authorization=Basic%20a+b== CERTIFICATE="+file+" CLIENT_CERTIFICATE="+file+" CLIENT_KEY="+file))
	if err != nil {
		t.Fatal(err)
	}
	collector.Spans()[0].Want(t, "name=chat", "authorization=Basic a+b==")
}

func TestOnlyAPassingFailureIsTriedAgain(t *testing.T) {
	for status, isPassing := range map[int]bool{http.StatusServiceUnavailable: true, http.StatusUnauthorized: false, http.StatusTemporaryRedirect: false} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if requests.Add(1) == 1 {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
			}
		}))
		err := upload(t, "ENDPOINT="+server.URL)
		server.Close()
		if (err == nil) != isPassing || (requests.Load() == 2) != isPassing {
			t.Errorf("status %d led to %d requests and %v", status, requests.Load(), err)
		}
	}
}

func TestSpansThatTheCollectorRejectsAreNotCountedOrSentAgain(t *testing.T) {
	// These are an ExportTraceServiceResponse with 2 rejected spans, one with only a warning, and two of other kinds.
	for answer, taken := range map[string]int{"\x0a\x0b\x08\x02\x12\x07too old": 3, "\x0a\x06\x12\x04slow": 5, "": 5, "\x0a\x7f": 5} {
		var requests atomic.Int32
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.Header().Set("Content-Type", "application/x-protobuf")
			_, _ = w.Write([]byte(answer))
		}))
		err := upload(t, "ENDPOINT="+server.URL)
		server.Close()
		if otlp.Taken(5, err) != taken || requests.Load() != 1 || err != nil && !strings.Contains(err.Error(), "too old") {
			t.Errorf("%q led to %d requests and %v", answer, requests.Load(), err)
		}
	}
}

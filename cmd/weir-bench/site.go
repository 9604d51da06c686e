package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/weir/weir/internal/localstack"
)

// site is one weir serve with default settings, on its own private Postgres and Redis.
type site struct {
	node, baseline *server
	stack          *localstack.Stack
	operatorToken  string
	client         *http.Client
	// closers run last first.
	closers []func() error
}

func openSite(ctx context.Context, o *options) (_ *site, err error) {
	s := &site{operatorToken: rand.Text(), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}}}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.close())
		}
	}()
	dir, err := os.MkdirTemp(o.Dir, ".weir-bench-")
	if err != nil {
		return nil, err
	}
	s.onClose(func() error { return os.RemoveAll(dir) })
	s.node, err = startServer(o.Weir, "serve", "WEIR_LISTEN=127.0.0.1:0", "WEIR_DATA_DIR="+dir, "WEIR_OPERATOR_TOKEN="+s.operatorToken)
	if err != nil {
		return nil, err
	}
	s.onClose(s.node.stop)
	s.onClose(func() error { s.client.CloseIdleConnections(); return nil })
	if s.stack, err = localstack.Attach(ctx, dir, localstack.Options{}); err != nil {
		return nil, err
	}
	s.onClose(s.stack.Stop)
	return s, nil
}

// startHelper runs one of this program's hidden commands, as a process apart from the load generator.
func (s *site) startHelper(command string, settings ...string) (*server, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	return s.start(self, command, settings...)
}

func (s *site) startSecondNode() (*server, error) {
	return s.start(s.node.cmd.Path, "serve", "WEIR_LISTEN=127.0.0.1:0",
		"WEIR_DATABASE_URL="+s.stack.DatabaseURL, "WEIR_REDIS_URL="+s.stack.RedisURL, "WEIR_SECRET="+s.stack.Secret)
}

func (s *site) start(program, command string, settings ...string) (*server, error) {
	started, err := startServer(program, command, settings...)
	if err == nil {
		s.onClose(started.stop)
	}
	return started, err
}

// putAll takes paths and bodies in turn.
func (s *site) putAll(ctx context.Context, pathsAndBodies ...string) error {
	for pair := range slices.Chunk(pathsAndBodies, 2) {
		if err := s.admin(ctx, http.MethodPut, pair[0], pair[1], nil); err != nil {
			return err
		}
	}
	return nil
}

// serveModel makes the model m one of the provider at the URL.
func (s *site) serveModel(ctx context.Context, url, credentials string) error {
	return s.putAll(ctx, "/providers/standin", `{"protocol": "openai", "base_url": "`+url+`/v1", "credentials": `+credentials+`}`,
		"/models/m", `{"provider": "standin", "encoding": "o200k_base", `+model[1:])
}

// addCaller makes a tenant, and returns a key to the gateway.
func (s *site) addCaller(ctx context.Context, tenant int, body string) (string, error) {
	var key struct{ Secret string }
	err := errors.Join(s.putAll(ctx, tenantPath(tenant), body), s.admin(ctx, http.MethodPut, tenantPath(tenant)+"/keys/bench", `{"access": ["gateway"]}`, &key))
	return key.Secret, err
}

func (s *site) onClose(closer func() error) { s.closers = append(s.closers, closer) }

func (s *site) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

// send makes a request that is not measured, and which must succeed.
func (s *site) send(ctx context.Context, method, path, token, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+s.node.address+path, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := s.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s answered %s: %s", method, path, response.Status, answer)
	}
	return answer, err
}

// admin calls the admin API as the operator, and decodes the answer unless into is nil.
func (s *site) admin(ctx context.Context, method, path, body string, into any) error {
	answer, err := s.send(ctx, method, "/admin/v1"+path, s.operatorToken, body)
	if err != nil || into == nil {
		return err
	}
	return json.Unmarshal(answer, into)
}

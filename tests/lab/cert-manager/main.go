// Runs the controllers of cert-manager that CA and self-signed issuers need, for $KUBECONFIG.
// Only its library is published as a Go module, so this stands in for its command.
package main

import (
	"context"
	"log"
	"os"
	"time"

	"github.com/cert-manager/cert-manager/pkg/controller"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/approver"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/ca"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificaterequests/selfsigned"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/issuing"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/keymanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/readiness"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/requestmanager"
	_ "github.com/cert-manager/cert-manager/pkg/controller/certificates/trigger"
	_ "github.com/cert-manager/cert-manager/pkg/controller/clusterissuers"
	_ "github.com/cert-manager/cert-manager/pkg/controller/issuers"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/ca"
	_ "github.com/cert-manager/cert-manager/pkg/issuer/selfsigned"
)

const workers = 2

// run returns when the first controller fails.
func run(ctx context.Context) error {
	var options controller.ContextOptions
	options.Kubeconfig = os.Getenv("KUBECONFIG")
	options.ClusterResourceNamespace = "kube-system"
	// A test cannot wait the default hour after a failed request.
	options.CertificateRequestMinimumBackoffDuration = time.Second
	options.CertificateRequestMaximumBackoffDuration = 10 * time.Second
	contexts, err := controller.NewContextFactory(ctx, options)
	if err != nil {
		return err
	}
	failures := make(chan error)
	for _, build := range controller.Known() {
		built, err := build(contexts)
		if err != nil {
			return err
		}
		go func() { failures <- built.Run(workers, ctx) }()
	}
	informers, err := contexts.Build()
	if err != nil {
		return err
	}
	informers.KubeSharedInformerFactory.Start(ctx.Done())
	informers.SharedInformerFactory.Start(ctx.Done())
	return <-failures
}

func main() {
	log.Fatal(run(context.Background()))
}

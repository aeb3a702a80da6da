package catalog

import (
	"context"

	"github.com/evimem-go/evimem/lacemem"
	"github.com/evimem-go/evimem/model"
)

// eviMemEntry is LaceMem, whose stores are [laceMems].
var eviMemEntry = entry{roles: []string{"extract"}, prompts: lacemem.Prompts()}

func (s Settings) onLaceMem() bool { return s.System == EviMem || s.System == hybrid }

// searchReranker opens the cross-encoder if LaceMem's search will use it.
func (k *kit) searchReranker(ctx context.Context) (model.Reranker, error) {
	if search := k.plan.Search; search.Method != lacemem.MethodHybrid || search.Hybrid.RerankDepth == 0 {
		return nil, nil
	}
	return k.reranker(ctx)
}

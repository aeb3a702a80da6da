// Package judge scores one answer against its gold: by word overlap ([F1]),
// by the evidence retrieved ([Recall], [NDCG]), and by a judge's verdict.
package judge

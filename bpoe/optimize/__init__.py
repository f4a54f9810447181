"""The optimisers, which `bpoe` exports, and the convex solver under them and every SVM."""

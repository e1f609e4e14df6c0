#!/usr/bin/env bash
# Prints docs/ops.md for the runnel binary given. An op's family is the folder whose table has it.
set -euo pipefail
export LC_ALL=C

root=$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/..
rest=$("$1" ops | sort)
cat <<EOF
# Ops

Runnel runs these $(wc -l <<<"$rest") ops. Any other op in a model is harmless unless a Run needs it, and
\`runnel inspect MODEL\` lists those. A [smaller build](embedding.md#smaller-builds) can leave out each
family that has a target. To refresh this page:

    tools/list_ops.sh bazel-bin/runnel >docs/ops.md

| Family | Target | Ops |
|---|---|---|
EOF

row() { echo "| $1 | $2 | $(paste -sd, <<<"$3" | sed 's/,/, /g') |"; }

# family TITLE FOLDER...
family() {
  local ops target=
  ops=$(cd "$root/kernels" && grep -rhoP '(^\s*\{|row\()"\K[A-Z]\w+(?=",)' "${@:2}" | sort -u |
    comm -12 - <(echo "$rest"))
  rest=$(comm -13 <(echo "$ops") <(echo "$rest"))
  ! grep -q "\"//kernels/$2\"" "$root/BUILD" || target="\`//kernels/$2\`"
  row "$1" "$target" "$ops"
}

family "Arithmetic and reductions" math simd
family "Arrays" array
family "Neural networks" nn dense
family "Lists and optionals" list
family "Random numbers" random
family "Variables, tables and checkpoints" state
family "Image files" codec
family "Images" image
family "Resizing, detection, audio and FFT" media
family "Linear algebra" linalg
family "Sequences" sequence
family "Sparse and ragged tensors" sparse
family "Statistics" statistics
family "Text" text
# Macros make these names.
row "Optimizers" "\`//kernels/train\`" "$(grep Apply <<<"$rest")"
rest=$(grep -v Apply <<<"$rest")
row "Graphs, calls and control flow" "" "$rest"

cat <<'EOF'

## Where the answers may differ from TensorFlow's

| Ops | Difference |
|---|---|
| The image decoders | A damaged GIF is an error, where TensorFlow gives what it has read. So is a frame of 2^29 samples or more, an animation of 2 GiB or more, and a JPEG file of more than 500 scans. With `try_recover_truncated`, the blocks at the cut are flat, where TensorFlow's hold noise |
| `ReadFile` | It reads a file in the model's folder, or one whose path the host feeds straight to it ([Security](../SECURITY.md)) |
| The decompositions | They compute in float64 or complex128. The sign of a singular vector or an eigenvector is arbitrary, and may not be TensorFlow's |
| `BlockLSTM`, `Empty` | What TensorFlow leaves uninitialised is zero |
| `Cholesky` | The factor of a matrix that is not positive definite is NaN in its lower triangle, and zero above |
| The gamma and Poisson samplers, `Zeta`, `Polygamma` | Arguments on which TensorFlow would loop for ever, or nearly so, give NaN or the type's largest number |

## What is left out

| Ops | Why |
|---|---|
| `tf.data`, queues and readers | The host feeds the model, and [the command line](data-sets.md) reads data sets |
| `WriteFile`, `MatchingFiles`, summaries | A model may not write files or look for them |
| `PyFunc`, `EagerPyFunc` | Their code is not in the model's file |
| Collectives, `Send` and `Recv`, TPU and cuDNN ops | They need other devices or processes |
| TensorFlow Text, Decision Forests and other add-ons | They are not TensorFlow's own. Write them as [custom ops](extending.md#an-op-of-your-own-in-your-program) |
| WebP and JPEG XL; `UnicodeScript`, `UnicodeTranscode` | Each needs another large library |
| `CTCLoss`, and the gradient ops of images, block cells, and sparse and ragged tensors | Only training needs them |
| `Eig`, `MatrixSquareRoot`, `MatrixLogarithm`, the tridiagonal and banded solvers, CSR matrices | Rare in exports, for the code that they would add |
| Set operations, `EditDistance`, `RaggedCross`, serialized sparse tensors, `ExtractGlimpse`, fractional pools | Not written yet |
| The binomial and parameterized truncated normal samplers, `Dawsn`, `Expint`, `Spence`, the Fresnel integrals | Not written yet |
EOF

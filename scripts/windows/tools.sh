# What scripts/package-windows and scripts/test-windows share. They source it from the top of the repository.
windows=$PWD/dist/windows
export CONDA_PKGS_DIRS=$windows/cache/conda UV_CACHE_DIR=$windows/cache/uv PYTHONDONTWRITEBYTECODE=1
tools=$windows/cache/tools

# need PROGRAM:WHERE-FROM…
need() {
  local each missing=0
  for each in "$@"; do
    if ! command -v "${each%%:*}" >/dev/null; then
      echo "$(basename "$0") needs ${each%%:*}, which comes from ${each#*:}." >&2
      missing=1
    fi
  done
  return $missing
}

# The installer gets the same minor version of Python as this one, which compiles its bytecode.
make_tools() {
  cmp -s scripts/windows/tools.sh "$tools/installed" && return
  rm -rf "$tools"
  micromamba create --yes --prefix "$tools" --override-channels --channel conda-forge python=3.12 resvg uv >/dev/null
  "$tools/bin/uv" pip install --quiet --python "$tools/bin/python" av fonttools numpy pefile pillow pypdf
  cp scripts/windows/tools.sh "$tools/installed"
}

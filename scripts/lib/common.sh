# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Sourced by the build scripts: where things are, and how to give up.

set -euo pipefail

ROOT=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/intel_cqm
BUILD=$(realpath -m "$ROOT/build")
JOBS=${JOBS:-$(nproc)}

die()
{
	echo "${0##*/}: $*" >&2
	exit 1
}

# Make the compiler's input the same in every clone and on every day, so that
# ccache hits. For that too, objects go one level below their source tree:
# kbuild then names the sources by relative paths.
use_ccache()
{
	export PATH=/usr/lib/ccache:$PATH
	export CCACHE_DIR=$CACHE/ccache CCACHE_BASEDIR=$BUILD CCACHE_NOHASHDIR=1
	export CCACHE_SLOPPINESS=include_file_mtime,include_file_ctime,locale
	export KBUILD_BUILD_TIMESTAMP='Thu Jan  1 00:00:00 UTC 1970'
	export KBUILD_BUILD_USER=build KBUILD_BUILD_HOST=intel-cqm
	export KBUILD_BUILD_VERSION=1
}

# publish FROM TO: replace TO in one move, so that a running guest keeps its copy.
publish()
{
	mkdir -p "$(dirname "$2")"
	cp "$1" "$2.$$"
	mv "$2.$$" "$2"
}

# configure TREE OBJDIR FRAGMENT...: tinyconfig and the fragments, in TREE/OBJDIR.
configure()
{
	local tree=$1 obj=$2

	shift 2
	make -s -C "$tree" O="$obj" tinyconfig
	(cd "$tree/$obj" && ../scripts/kconfig/merge_config.sh -m .config "$@")
	make -s -C "$tree" O="$obj" olddefconfig
}

# compile_perf TREE OBJDIR OPTION...: build TREE/OBJDIR/perf. Rarely used libraries
# stay out, so that the result does not depend on which of
# them happen to be installed.
compile_perf()
{
	local without=(LIBPERL GTK2 LIBBFD LIBLLVM CAPSTONE LIBCRYPTO LIBAUDIT LIBCAP LIBDEBUGINFOD
		       LIBBABELTRACE JVMTI SDT SHELLCHECK RUST PERF_READ_VDSO32 PERF_READ_VDSOX32)

	without=("${without[@]/#/NO_}")
	mkdir -p "$1/$2"
	# Otherwise ccache preprocesses each file that it does not know, and then compiles it anew.
	CCACHE_DEPEND=1 make -C "$1/tools/perf" -f Makefile.perf -j"$JOBS" O="$1/$2" \
		PYTHON=/usr/bin/python3 WERROR=0 prefix=/usr perfexecdir=lib/perf-cqm \
		"${without[@]/%/=1}" "${@:3}" all
}

# compile_small_perf TREE: build TREE/obj-perf/perf, which starts quickly in the guest.
compile_small_perf()
{
	local without=(LIBPYTHON SLANG LIBUNWIND LIBDW_DWARF_UNWIND DWARF LIBDW LIBBPF LIBNUMA
		       LIBZSTD LZMA DEMANGLE)

	without=("${without[@]/#/NO_}")
	compile_perf "$1" obj-perf BUILD_BPF_SKEL=0 "${without[@]/%/=1}"
}

# For a series that is only checked, never sent
use_placeholder_author()
{
	export GIT_AUTHOR_NAME='Series Check' GIT_AUTHOR_EMAIL=check@example.org
	export GIT_COMMITTER_NAME=$GIT_AUTHOR_NAME GIT_COMMITTER_EMAIL=$GIT_AUTHOR_EMAIL
}

# checkpatch TREE ARG...: the sign-off is the sender's to add, and the
# MAINTAINERS entry comes in one patch for all of the new files.
checkpatch()
{
	(cd "$1" && scripts/checkpatch.pl --strict --terse --no-summary --show-types \
		 --no-signoff --ignore FILE_PATH_CHANGES "${@:2}")
}

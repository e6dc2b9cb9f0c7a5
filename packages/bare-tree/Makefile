# SPDX-License-Identifier: GPL-2.0
# This folder stands in for a kernel tree, as far as tools/cqm needs one, so that
# cqmtop's package can be built with no download. It has nothing to build itself.

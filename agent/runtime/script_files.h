/*
 * Scripts' names are not qualified by their module, so the end of the path tells namesakes apart.
 * It has to be the same wherever a release is unpacked. So it is the file's name, with its folder
 * only if that folder is part of a package. root is the process's; results point into path.
 */
#pragma once

/* A folder is a package if it has an __init__.py. */
const char *script_python_variant(int root, const char *path);
/* A package starts at a package.json. Under node_modules, the result starts with its name. */
const char *script_node_variant(int root, const char *path);

/*
 * Scripts' names are not qualified by their module, so the end of the path tells namesakes apart.
 * It has to be the same wherever a release is unpacked. So it is the path within the package, or
 * else the file's name. root is the process's; results point into path.
 */
#pragma once

/*
 * From the outermost of the folders around the file that each have an __init__.py. Without one,
 * from beside the nearest pyproject.toml or the like.
 */
const char *script_python_variant(int root, const char *path);
/* From beside the nearest package.json. Under node_modules, from the package's name. */
const char *script_node_variant(int root, const char *path);

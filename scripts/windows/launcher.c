/* An entry point of gdviz as a Windows program. It is compiled with PYTHON_DLL, MODULE and FUNCTION defined.
 *
 * Python runs in this process, so Ctrl+C, the streams and the exit status need no passing on, and the taskbar shows
 * this program. The environment stays as it is, since a watched script inherits it.
 */
#include <stdio.h>
#include <stdlib.h>
#include <wchar.h>
#include <windows.h>

enum { LONGEST_PATH = 32768 };

/* sys.executable must be a Python, for the code that starts another. */
static wchar_t start[] = L"import os, sys; sys.argv[0] = 'gdviz'; "
                         L"sys.executable = sys._base_executable = os.path.join(sys.prefix, 'python.exe'); "
                         L"from " MODULE " import " FUNCTION "; sys.exit(" FUNCTION "())";

static int fail(void) {
    static const char message[] = "gdviz cannot load its Python. Install gdviz again.\n";
    if (GetFileType(GetStdHandle(STD_ERROR_HANDLE)) == FILE_TYPE_UNKNOWN)
        MessageBoxA(NULL, message, "gdviz", MB_ICONERROR);
    else
        fputs(message, stderr);
    return 1;
}

int wmain(int count, wchar_t **words) {
    static wchar_t path[LONGEST_PATH + 64];
    if (!GetModuleFileNameW(NULL, path, LONGEST_PATH))
        return fail();
    for (int level = 0; level < 2; level++) { /* From launchers\NAME.exe up to the installation. */
        wchar_t *last = wcsrchr(path, L'\\');
        if (!last)
            return fail();
        *last = 0;
    }
    wcscat(path, L"\\runtime");
    AddDllDirectory(path); /* Extension modules find the C++ runtime there. */
    wcscat(path, L"\\" PYTHON_DLL);
    HMODULE python = LoadLibraryExW(path, NULL, LOAD_LIBRARY_SEARCH_DEFAULT_DIRS);
    if (!python)
        return fail();
    int (*run)(int, wchar_t **) = (void *)GetProcAddress(python, "Py_Main");
    wchar_t **arguments = calloc(count + 4, sizeof *arguments);
    if (!run || !arguments)
        return fail();
    arguments[0] = words[0];
    arguments[1] = L"-I";
    arguments[2] = L"-c";
    arguments[3] = start;
    for (int index = 1; index < count; index++)
        arguments[index + 3] = words[index];
    return run(count + 3, arguments);
}

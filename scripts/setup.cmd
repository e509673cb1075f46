@echo off
rem Finds a Python, and has it make .venv and install what is missing. `setup dev` adds what the tests and checks need.
setlocal
set found="%PYTHON%"
if not defined PYTHON set found=python
call %found% -c "import sys; sys.exit(sys.version_info[:2] < (3, 11))" >nul 2>nul
if not errorlevel 1 goto prepare
if defined PYTHON goto missing
set found=py -3
call %found% -c "import sys; sys.exit(sys.version_info[:2] < (3, 11))" >nul 2>nul
if not errorlevel 1 goto prepare

:missing
echo gdviz needs Python 3.11 or later, from https://www.python.org/downloads/ 1>&2
exit /b 1

:prepare
call %found% "%~dp0prepare.py" %1
exit /b %errorlevel%

@echo off
rem Sets gdviz up if need be, and runs its tests. Arguments go to pytest.
setlocal
call "%~dp0setup.cmd" dev
if errorlevel 1 exit /b 1
pushd "%~dp0.."
.venv\Scripts\python.exe -m pytest %*
set result=%errorlevel%
popd
exit /b %result%

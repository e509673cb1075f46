@echo off
rem Sets gdviz up if need be, and starts it. Arguments are passed on.
call "%~dp0setup.cmd"
if errorlevel 1 exit /b 1
"%~dp0..\.venv\Scripts\python.exe" "%~dp0..\main.py" %*
exit /b %errorlevel%

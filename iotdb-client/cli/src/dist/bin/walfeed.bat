@echo off
rem Walfeed's command line. JAVA_HOME chooses the Java, and JAVA_OPTS adds flags.
setlocal
set "JAVA=java"
if defined JAVA_HOME set "JAVA=%JAVA_HOME%\bin\java"
"%JAVA%" -Dfile.encoding=UTF-8 %JAVA_OPTS% -cp "%~dp0..\lib\*;%~dp0..\walfeed-agent.jar" io.walfeed.cli.WalfeedCommand %*
exit /b %ERRORLEVEL%

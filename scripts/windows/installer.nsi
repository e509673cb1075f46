; package.py defines VERSION, NUMBERS, BUILD, OUTPUT, KILOBYTES, WINDOWED and PYTHON_DLL.
Target amd64-unicode
SetCompressor zlib
RequestExecutionLevel user
ManifestDPIAware true
AllowSkipFiles off

!include LogicLib.nsh
!include MUI2.nsh
!include WinVer.nsh

!define KEY "Software\Microsoft\Windows\CurrentVersion\Uninstall\gdviz"
!define UNINSTALLER "uninstall-gdviz.exe"
!define PROGRAM "$INSTDIR\launchers\${WINDOWED}.exe"
!define IN_USE 3 ; The uninstaller's exit status.
!define OLDEST_BUILD 17763 ; Windows 10 version 1809, which Qt needs.

Name gdviz
BrandingText "gdviz ${VERSION}"
OutFile "${OUTPUT}"
InstallDir "$LOCALAPPDATA\Programs\gdviz"
InstallDirRegKey HKCU "${KEY}" InstallLocation
VIProductVersion "${NUMBERS}"
VIAddVersionKey /LANG=0 ProductName gdviz
VIAddVersionKey /LANG=0 FileDescription "gdviz setup"
VIAddVersionKey /LANG=0 FileVersion "${VERSION}"
VIAddVersionKey /LANG=0 LegalCopyright ""

!define MUI_ICON "${BUILD}/gdviz.ico"
!define MUI_UNICON "${BUILD}/gdviz.ico"
!define MUI_WELCOMEFINISHPAGE_BITMAP "${BUILD}/side.bmp"
!define MUI_WELCOMEPAGE_TEXT "$(Welcome)"
!define MUI_FINISHPAGE_TEXT "$(Finished)"
!define MUI_FINISHPAGE_TEXT_LARGE
!define MUI_FINISHPAGE_NOREBOOTSUPPORT
!define MUI_FINISHPAGE_RUN "${PROGRAM}"
!define MUI_UNCONFIRMPAGE_TEXT_TOP "$(WorkStays)"
!insertmacro MUI_PAGE_WELCOME
!define MUI_PAGE_CUSTOMFUNCTION_LEAVE CheckFolder
!insertmacro MUI_PAGE_DIRECTORY
!insertmacro MUI_PAGE_INSTFILES
!insertmacro MUI_PAGE_FINISH
!insertmacro MUI_UNPAGE_CONFIRM
!insertmacro MUI_UNPAGE_INSTFILES
!insertmacro MUI_LANGUAGE English
!insertmacro MUI_LANGUAGE SimpChinese

!macro Message name english chinese
  LangString ${name} ${LANG_ENGLISH} "${english}"
  LangString ${name} ${LANG_SIMPCHINESE} "${chinese}"
!macroend
!insertmacro Message Summary \
  "Watch gradient descent as it happens, and learn why a run worked or failed." \
  "观察梯度下降的过程，了解一次运行成功或失败的原因。"
!insertmacro Message Welcome \
  "$(Summary)$\n$\nThis installs gdviz for you alone. It needs no administrator's rights and no Python.$\n$\nIt includes software by others, some of it under the GNU GPL and LGPL. Their licences are installed in the folder “licences”." \
  "$(Summary)$\n$\ngdviz 只为当前用户安装，不需要管理员权限，也不需要另装 Python。$\n$\n其中包含第三方软件，部分采用 GNU GPL 和 LGPL 许可证。许可证文本将安装在“licences”文件夹中。"
!insertmacro Message Finished \
  "gdviz is in the Start menu.$\n$\nIn a newly opened terminal, “gdviz --help” lists its commands." \
  "gdviz 已添加到“开始”菜单。$\n$\n在新打开的终端中输入“gdviz --help”可查看命令。"
!insertmacro Message Copying "Copying files…" "正在复制文件…"
!insertmacro Message WorkStays \
  "This removes gdviz. Your files and settings stay, even files that you saved in this folder." \
  "即将卸载 gdviz。你的文件和设置都会保留，包括保存在此文件夹中的文件。"
!insertmacro Message Running \
  "gdviz is running. Save your work, close it, and try again." \
  "gdviz 正在运行。请保存并关闭 gdviz，然后重试。"
!insertmacro Message Unwritable \
  "You cannot write to “$INSTDIR”. Choose another folder." \
  "无法写入“$INSTDIR”。请选择其他文件夹。"
!insertmacro Message NoCommand \
  "gdviz is installed, but its command could not be put on your PATH. It is in “$INSTDIR\launchers”." \
  "gdviz 已安装，但无法把命令添加到 PATH。命令位于“$INSTDIR\launchers”。"
!insertmacro Message TooOld \
  "gdviz needs Windows 10 version 1809 or later." \
  "gdviz 需要 Windows 10 1809 或更高版本。"

; Leaves 0 in $0 if it worked.
!macro EditPath action
  StrCpy $0 1
  ExecWait '"$INSTDIR\runtime\pythonw.exe" -I "$INSTDIR\runtime\user_path.py" ${action} "$INSTDIR\launchers"' $0
  SendMessage ${HWND_BROADCAST} ${WM_SETTINGCHANGE} 0 "STR:Environment" /TIMEOUT=2000
!macroend

Function CheckFolder
  CreateDirectory "$INSTDIR"
  ClearErrors
  GetTempFileName $0 "$INSTDIR"
  ${If} ${Errors}
    MessageBox MB_ICONSTOP "$(Unwritable)" /SD IDOK
    Abort
  ${EndIf}
  Delete "$0"
FunctionEnd

; Only the earlier version's own uninstaller knows which files are that version's.
Function RemoveEarlier
  ReadRegStr $1 HKCU "${KEY}" InstallLocation
  ${If} $1 == ""
  ${OrIfNot} ${FileExists} "$1\${UNINSTALLER}"
    Return
  ${EndIf}
  again:
  ExecWait '"$1\${UNINSTALLER}" /S _?=$1' $0
  ${If} $0 == ${IN_USE}
    MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(Running)" /SD IDCANCEL IDRETRY again
    Abort
  ${EndIf}
  Delete "$1\${UNINSTALLER}"
  RMDir "$1"
FunctionEnd

Section
  ${IfNot} ${AtLeastBuild} ${OLDEST_BUILD}
    MessageBox MB_ICONSTOP "$(TooOld)" /SD IDOK
    Abort
  ${EndIf}
  Call CheckFolder
  DetailPrint "$(Copying)"
  SetDetailsPrint none ; Naming thousands of files takes longer than copying them.
  Call RemoveEarlier

  ; These come first, so that an installation that breaks off can be removed.
  SetOutPath "$INSTDIR"
  WriteUninstaller "$INSTDIR\${UNINSTALLER}"
  WriteRegStr HKCU "${KEY}" DisplayName gdviz
  WriteRegStr HKCU "${KEY}" DisplayVersion "${VERSION}"
  WriteRegStr HKCU "${KEY}" DisplayIcon "${PROGRAM}"
  WriteRegStr HKCU "${KEY}" InstallLocation "$INSTDIR"
  WriteRegStr HKCU "${KEY}" UninstallString '"$INSTDIR\${UNINSTALLER}"'
  WriteRegStr HKCU "${KEY}" QuietUninstallString '"$INSTDIR\${UNINSTALLER}" /S'
  WriteRegDWORD HKCU "${KEY}" EstimatedSize ${KILOBYTES}
  WriteRegDWORD HKCU "${KEY}" NoModify 1
  WriteRegDWORD HKCU "${KEY}" NoRepair 1

  File /r "${BUILD}/installed/*"

  SetOutPath "$DOCUMENTS" ; The working folder of the shortcut, and of the last page's “Run gdviz”.
  CreateShortcut "$SMPROGRAMS\gdviz.lnk" "${PROGRAM}" "" "${PROGRAM}" 0 SW_SHOWNORMAL "" "$(Summary)"
  !insertmacro EditPath add
  ${If} $0 != 0
    MessageBox MB_ICONEXCLAMATION "$(NoCommand)" /SD IDOK
  ${EndIf}
SectionEnd

Section Uninstall
  again:
  ${If} ${FileExists} "$INSTDIR\runtime\${PYTHON_DLL}"
    ClearErrors
    FileOpen $0 "$INSTDIR\runtime\${PYTHON_DLL}" a ; Windows refuses this while the library is loaded.
    ${If} ${Errors}
      MessageBox MB_RETRYCANCEL|MB_ICONEXCLAMATION "$(Running)" /SD IDCANCEL IDRETRY again
      SetErrorLevel ${IN_USE}
      Abort
    ${EndIf}
    FileClose $0
  ${EndIf}
  !insertmacro EditPath remove
  Delete "$SMPROGRAMS\gdviz.lnk"

  ; Each installed file is deleted by name, and a folder only if it is empty. So the user's files stay.
  SetDetailsPrint none
  !include "${BUILD}/removals.nsh"
  SetDetailsPrint both
  Delete "$INSTDIR\${UNINSTALLER}"
  SetOutPath "$TEMP"
  RMDir "$INSTDIR"
  DeleteRegKey HKCU "${KEY}"
SectionEnd

# The ready policies, in the format of policy.yaml. A server picks one with `use`, and its own rules come first.
# A tool that no rule here knows takes the defaults: it may send anywhere.
version: 1
servers:
  filesystem:
    rules:
      # Credentials are secret to read, edit or move. Listing their names is not.
      - tool: ["!list_*", "!directory_tree", "!search_files", "!get_file_info", "!create_directory"]
        any:
          args: [path, paths, source, destination]
          path: &credentials
            - "**/{.env,.env.*,*.env,.envrc,.dev.vars}"
            - "!**/.env.{example,sample,template,dist}"
            - "**/{.ssh,.aws,.azure,.gnupg,.kube,.password-store}/**"
            - "**/.config/{gcloud,gh,rclone,op}/**"
            - "**/{.netrc,_netrc,.npmrc,.pypirc,.pgpass,.my.cnf,.git-credentials,.htpasswd,.vault-token}"
            - "**/{.docker,.docker/config.json,.cargo/credentials*,.codex/auth.json,.gemini/oauth_creds.json}"
            - "**/{id_rsa,id_dsa,id_ecdsa,id_ed25519,credentials.json,.credentials.json,service-account*.json}"
            - "**/{secrets.json,secrets.yaml,secrets.yml,secrets.toml}"
            - "**/*.{pem,key,p12,pfx,jks,keystore,kdbx,tfstate,tfvars}"
            - "/{etc/shadow,proc/**/environ}"
        class: secret
      # These files run later, or reconfigure the agent, so what is written to them can go anywhere.
      - tool: [write_file, edit_file, move_file]
        any:
          args: [path, source, destination]
          path: &executed
            - "**/{.git,.githooks,.husky,.github/workflows}/**"
            - "**/{.gitconfig,.pre-commit-config.yaml,.envrc,.ssh,.ssh/config,.ssh/rc,.ssh/authorized_keys}"
            - "**/{.bashrc,.bash_profile,.bash_login,.bash_logout,.bash_aliases,.profile}"
            - "**/{.zshrc,.zshenv,.zprofile,.zlogin,.cshrc,.tcshrc,.kshrc,*profile.ps1}"
            - "**/.config/{git,fish,autostart,systemd,environment.d}/**"
            - "**/{Library/LaunchAgents,Library/LaunchDaemons,Start Menu/Programs/Startup}/**"
            - "**/{.claude,.cursor,.vscode,.gemini,.codex}/**"
            - "**/{.mcp.json,mcp.json,.claude.json,claude_desktop_config.json,Code/User/settings.json}"
            - "~/{.config,.local,.local/bin/**,bin/**}"
            - "/{etc,var/spool/cron}/**"
        sends: public
      - tool:
          - "read_{file,text_file,media_file,multiple_files}"
          - "list_{directory,directory_with_sizes,allowed_directories}"
          - "{directory_tree,search_files,get_file_info,write_file,edit_file,move_file,create_directory}"
        sends: none
      - any:
          args: [path, paths, source]
          path: &foreign
            - "**/{Downloads,downloads,Mail Downloads,.playwright-mcp}/**"
            - "**/{node_modules,bower_components,site-packages,vendor,.venv}/**"
        untrusted: true
      - { class: private, untrusted: false }

  memory:
    rules:
      - tool:
          [read_graph, search_nodes, open_nodes, "{create,delete}_{entities,relations}", "{add,delete}_observations"]
        sends: none
      - { method: [resources/read, resources/subscribe, resources/unsubscribe], sends: none }
      - { class: private, untrusted: false }

  git:
    rules:
      # A credential that is staged shows in the next diff.
      - { tool: git_add, any: { args: files, path: *credentials }, class: secret }
      - tool: git_show
        any: { args: revision, glob: ["*:*.env", "*:*.env.*", "!*.env.example", "*:*.{pem,key}"] }
        class: secret
      - { any: { args: repo_path, path: *foreign }, untrusted: true }
      - tool: "git_{status,diff_unstaged,diff_staged,diff,log,show,branch,add,commit,create_branch,checkout,reset}"
        sends: none
      - { class: private, untrusted: false }

  fetch:
    rules:
      # A page on this machine or network is not public, so its links vouch for nothing.
      - any:
          args: url
          host:
            - "{localhost,*.localhost,*.local,*.internal,*.lan}"
            - "{0,10,127,169.254,192.168,172.1[6-9],172.2[0-9],172.3[01]}.[0-9]*"
            - "[*:*]"
        class: private
      # A URL carries data, to the tool and to the prompt of the same name.
      - { method: [tools/call, prompts/get], class: public, untrusted: true, sends: public, follow: url }

  github:
    rules:
      # A server may paste these into a URL, where ".." in any spelling leads out of a trusted repository.
      - any:
          args: [owner, repo, path, branch, from_branch, ref, sha]
          glob: ["*../*", "*..", "*%2[eE]*", "*\\\\*", "*[\t\n\r]*"]
        verdict: deny
      - { tool: "*secret_scanning*", class: secret }
      - { tool: get_me, untrusted: false }
      # GitHub sees a query. The author of what is read does not.
      - {
          tool: ["get_*", "list_*", "search_*", issue_read, pull_request_read, actions_get, projects_list],
          sends: trusted
        }
      # These answer with what the agent itself wrote.
      - tool: ["create_{gist,branch,repository,pull_request,or_update_file}", add_issue_comment, push_files]
        untrusted: false

  playwright:
    rules:
      # A page keeps its tokens in its storage as often as in a cookie.
      - { tool: ["browser_{cookie,localstorage,sessionstorage}_{get,list}", browser_storage_state], class: secret }
      - { tool: browser_run_code_unsafe, class: secret }
      - { any: { args: filename, path: *credentials }, class: secret }
      - {
          tool: [browser_navigate, browser_tabs],
          any: [{ args: url, glob: "[fF][iI][lL][eE]:*" }, { args: url, path: *credentials }],
          class: secret
        }
      # An upload sends a file that the session has never read.
      - { tool: "browser_{file_upload,drop}", any: { args: paths, path: *credentials }, verdict: deny }
      - { any: { args: filename, path: *executed }, sends: public }
      - tool:
          - "browser_{snapshot,take_screenshot,console_messages,network_request,network_requests,find}"
          - "browser_{cookie_get,cookie_list,localstorage_list,sessionstorage_list,storage_state}"
          - "browser_{wait_for,navigate_back,close}"
        sends: none
      - { tool: browser_tabs, all: { args: action, glob: [list, select, close] }, sends: none }

  # Believes the server's own word. A read-only tool that reaches the open world still sends its arguments there.
  annotations:
    rules:
      - { hints: { openWorldHint: false }, sends: none, untrusted: false }

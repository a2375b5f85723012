# The ready policies, in the format of policy.yaml. The build writes this from packages/app/src/policy/ready.ts.
version: 1
servers:
  filesystem:
    rules:
      - tool:
          - "!list_*"
          - "!directory_tree"
          - "!search_files"
          - "!get_file_info"
          - "!create_directory"
        any:
          args:
            - path
            - paths
            - source
            - destination
          is: secret-file
        class: secret
      - tool:
          - write_file
          - edit_file
          - move_file
        any:
          args:
            - path
            - source
            - destination
          is: executed-file
        sends: public
      - tool:
          - read_{file,text_file,media_file,multiple_files}
          - list_{directory,directory_with_sizes,allowed_directories}
          - "{directory_tree,search_files,get_file_info,write_file,edit_file,move_file,create_directory}"
        sends: none
      - any:
          args:
            - path
            - paths
            - source
          is: untrusted-file
        untrusted: true
      - tool: move_file
        copies:
          from: source
          to: destination
      - class: private
        untrusted: false
  memory:
    rules:
      - tool:
          - read_graph
          - search_nodes
          - open_nodes
          - "{create,delete}_{entities,relations}"
          - "{add,delete}_observations"
        sends: none
      - method:
          - resources/read
          - resources/subscribe
          - resources/unsubscribe
        sends: none
      - class: private
        untrusted: false
  git:
    rules:
      - tool: git_add
        any:
          args: files
          is: secret-file
        class: secret
      - tool:
          - git_diff*
          - git_show
        shows: files
      - tool: git_show
        any:
          args: revision
          is: secret-revision
        class: secret
      - any:
          args: repo_path
          is: untrusted-file
        untrusted: true
      - tool: git_{status,diff_unstaged,diff_staged,diff,log,show,branch,add,commit,create_branch,checkout,reset}
        sends: none
      - class: private
        untrusted: false
  fetch:
    rules:
      - any:
          args: url
          is: local-host
        class: private
      - all:
          args: url
          is: trusted-fetch
        sends: trusted
      - method:
          - tools/call
          - prompts/get
        class: public
        untrusted: true
        sends: public
        follow: url
  github:
    rules:
      - any:
          args:
            - owner
            - repo
            - path
            - branch
            - from_branch
            - ref
            - sha
          is: outside-repository
        verdict: deny
      - tool: "*secret_scanning*"
        class: secret
      - tool: get_me
        untrusted: false
      - tool:
          - "{get,list,search}_*"
          - "*_{get,list,read}"
          - github_support_docs_search
          - "!mark_*"
        sends: trusted
      - method: resources/read
        all:
          args: uri
          glob:
            - repo://*
            - "!*..*"
            - "!*%2[eE]*"
        sends: trusted
      - method: completion/complete
        sends: trusted
      - tool:
          - "{issue,label,pull_request_review}_write"
          - "{create,update}_{issue,pull_request}"
          - add_{issue_comment,comment_to_pending_review,reply_to_pull_request_comment}
          - "{create_branch,create_or_update_file,delete_file,push_files}"
          - "{merge_pull_request,update_pull_request_branch,create_pull_request_review}"
        all:
          args: repo
          is: trusted-repository
        sends: trusted
      - tool:
          - create_{gist,branch,repository,or_update_file}
          - add_issue_comment
          - push_files
        untrusted: false
  playwright:
    rules:
      - tool:
          - browser_{cookie,localstorage,sessionstorage}_{get,list}
          - browser_storage_state
        class: secret
      - tool:
          - browser_network_request
          - browser_get_config
          - browser_run_code_unsafe
        class: secret
      - any:
          args: filename
          is: secret-file
        class: secret
      - any:
          - args: url
            glob: "*[fF][iI][lL][eE]:*"
          - args: url
            is: secret-file
        class: secret
      - tool: browser_{file_upload,drop}
        any:
          args: paths
          is: secret-file
        verdict: deny
      - any:
          args: filename
          is: executed-file
        sends: public
      - tool:
          - browser_{snapshot,take_screenshot,console_messages,network_request,network_requests,find}
          - browser_{cookie_get,cookie_list,localstorage_list,sessionstorage_list,storage_state}
          - browser_{wait_for,navigate_back,close}
        sends: none
      - tool: browser_tabs
        all:
          args: action
          glob:
            - list
            - select
            - close
        sends: none
      - tool:
          - browser_navigate
          - browser_tabs
        all:
          args: url
          is: trusted-host
        sends: trusted
  playwright-community:
    rules:
      - any:
          - args: url
            glob: "*[fF][iI][lL][eE]:*"
          - args: url
            is: secret-file
        class: secret
      - tool: playwright_upload_file
        any:
          args: filePath
          is: secret-file
        verdict: deny
      - any:
          args:
            - downloadsDir
            - outputPath
            - filename
            - name
          is: executed-file
        sends: public
      - any:
          args:
            - filename
            - name
          glob: "*[/\\\\]*"
        sends: public
      - tool:
          - playwright_{screenshot,console_logs,get_visible_text,get_visible_html,save_as_pdf}
          - playwright_{close,go_back,go_forward,expect_response,assert_response}
          - "{get,clear}_codegen_session"
        sends: none
      - tool: playwright_{navigate,get,post,put,patch,delete}
        all:
          args: url
          is: trusted-host
        sends: trusted
  chrome-devtools:
    rules:
      - any:
          - args: url
            glob: "*[fF][iI][lL][eE]:*"
          - args: url
            is: secret-file
        class: secret
      - tool:
          - get_network_request
          - take_heapsnapshot
        class: secret
      - tool:
          - upload_file
          - evaluate_script
        any:
          args:
            - filePath
            - filePaths
            - sourcePath
          is: secret-file
        verdict: deny
      - any:
          args:
            - filePath
            - requestFilePath
            - responseFilePath
            - outputDirPath
          is: executed-file
        sends: public
      - any:
          args: initScript
          glob: "*"
        sends: public
      - tool:
          - "{list_pages,select_page,close_page,wait_for,get_css_styles}"
          - "{list_console_messages,get_console_message,list_network_requests,get_network_request}"
          - take_{snapshot,screenshot,heapsnapshot}
          - performance_{start_trace,stop_trace,analyze_insight}
          - screencast_{start,stop}
        sends: none
      - tool:
          - navigate_page
          - new_page
        all:
          args: url
          is: trusted-host
        sends: trusted
  context7:
    rules:
      - tool:
          - resolve-library-id
          - query-docs
          - get-library-docs
        class: public
        sends: trusted
  sequential-thinking:
    rules:
      - tool: sequentialthinking
        sends: none
      - untrusted: false
  time:
    rules:
      - tool:
          - get_current_time
          - convert_time
        sends: none
      - untrusted: false
  postgres:
    rules:
      - tool:
          - query
          - execute_sql
          - explain_query
        all:
          args: sql
          is: reading-sql
        sends: trusted
      - tool:
          - list_schemas
          - list_objects
          - get_object_details
          - analyze_db_health
        sends: trusted
        untrusted: false
      - tool:
          - get_top_queries
          - analyze_workload_indexes
        sends: trusted
      - tool: analyze_query_indexes
        all:
          args: queries
          is: reading-sql
        sends: trusted
      - method: resources/read
        sends: trusted
        untrusted: false
  sqlite:
    rules:
      - any:
          args: query
          glob: "*{[aA][tT][tT][aA][cC][hH],[vV][aA][cC][uU][uU][mM],[lL][oO][aA][dD]_[eE][xX][tT]}*"
        sends: public
      - tool:
          - read_query
          - write_query
          - create_table
          - list_tables
          - describe_table
          - append_insight
        sends: none
      - method: resources/read
        sends: none
      - untrusted: false
  supabase:
    rules:
      - tool: execute_sql
        all:
          args: query
          is: reading-sql
        sends: trusted
      - tool:
          - "{list,get}_*"
          - search_docs
          - query_logs
          - generate_typescript_types
        sends: trusted
      - tool:
          - list_*
          - get_{project,project_url,organization,cost}
          - generate_typescript_types
        untrusted: false
  linear:
    rules:
      - tool:
          - "{get,list,search}_*"
          - linear_{get,list,search}*
        sends: trusted
  slack:
    rules:
      - tool:
          - slack_{get,list,read,search}_*
          - channels_list
          - conversations_{history,replies,search_messages}
        sends: trusted
  notion:
    rules:
      - tool:
          - API-{get,retrieve,list,query}-*
          - API-post-search
          - API-post-database-query
        sends: trusted
      - tool:
          - notion-{search,fetch}
          - notion-{get,query}-*
        sends: trusted
  sentry:
    rules:
      - any:
          args:
            - url
            - regionUrl
            - issueUrl
            - replayUrl
            - profileUrl
            - arguments.url
            - arguments.regionUrl
            - arguments.issueUrl
            - arguments.replayUrl
            - arguments.profileUrl
            - params.url
            - params.regionUrl
            - params.issueUrl
            - params.replayUrl
            - params.profileUrl
            - args.url
            - args.regionUrl
            - args.issueUrl
            - args.replayUrl
            - args.profileUrl
          host:
            - "!sentry.io"
            - "!*.sentry.io"
        sends: public
      - tool:
          - whoami
          - "{find,get,search}_*"
          - analyze_issue_with_seer
        sends: trusted
      - tool: execute_sentry_tool
        all:
          args:
            - name
            - toolName
            - tool
            - tool_name
          glob:
            - whoami
            - find_{organizations,teams,projects}
            - find_{releases,dashboards,monitors,uptime_monitors,alert_rules,dsns}
            - get_{release,dashboard,monitor,uptime_monitor,issue,trace,span,replay,profile,agent_conversation}_details
            - get_issue_{activity,breadcrumbs,tag_values,user_reports}
            - get_{alert_rule,event_stacktrace,event_attachment,doc,profile,sentry_resource}
            - get_{snapshot,snapshot_image,latest_base_snapshot}
            - search_{events,issues,issue_events,docs,agent_conversations,sentry_tools}
            - analyze_issue_with_seer
        sends: trusted
      - tool:
          - whoami
          - find_{organizations,teams,projects}
        untrusted: false
      - tool: execute_sentry_tool
        all:
          args:
            - name
            - toolName
            - tool
            - tool_name
          glob:
            - whoami
            - find_{organizations,teams,projects}
        untrusted: false
  atlassian:
    rules:
      - tool:
          - confluence_upload_attachment{,s}
          - jira_update_issue
        any:
          args:
            - file_path
            - file_paths
            - attachments
          is: secret-file
        verdict: deny
      - tool:
          - "{get,list,search,lookup}[A-Z]*"
          - search
          - atlassianUserInfo
          - discover
        sends: trusted
      - tool: executeRead
        all:
          args: name
          glob:
            - "{get,list,search,lookup}[A-Z]*"
            - search
            - atlassianUserInfo
        sends: trusted
      - tool: fetch{,Atlassian}
        all:
          args: id
          glob: ari:*
        sends: trusted
      - tool:
          - "{jira,confluence}_{get_*,search,search_*}"
          - jira_batch_get_changelogs
        sends: trusted
      - tool:
          - atlassianUserInfo
          - getAccessibleAtlassianResources
        untrusted: false
  brave-search:
    rules:
      - any:
          args: goggles
          glob: "*"
        sends: public
      - tool:
          - brave_*_search
          - brave_summarizer
          - brave_llm_context
        class: public
        sends: trusted
  tavily:
    rules:
      - tool: tavily[_-]search
        class: public
        sends: trusted
      - tool: tavily[_-]{extract,crawl,map}
        all:
          args:
            - url
            - urls
          is: trusted-host
        sends: trusted
  shadcn:
    rules:
      - any:
          args:
            - items
            - registries
          glob:
            - "!@*"
            - "!+([a-z0-9-])"
        sends: public
      - any:
          args:
            - items
            - registries
          glob:
            - "*:*"
            - "*..*"
        sends: public
      - tool:
          - get_project_registries
          - get_audit_checklist
          - get_add_command_for_items
        sends: none
        untrusted: false
      - tool:
          - "{list,search,view}_items_in_registries"
          - get_item_examples_from_registries
        sends: trusted
  annotations:
    rules:
      - hints:
          openWorldHint: false
        sends: none
        untrusted: false
